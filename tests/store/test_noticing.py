"""Mistakes and decisions that are derived from stored turns."""

import uuid

import pytest

from betterdb.derive.decisions import decision_in
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.memories.forget.erasing import erase_memories
from betterdb.text.failures import failure_of
from tests.support.transcripts import append, assistant, tool_result, tool_use, user

ERROR = "Traceback (most recent call last):\n  File \"/work/shop/cart.py\", line {}, in total\nKeyError: 'vat_rate'"


def call(tool, given, output="", fails=False):
    id = str(uuid.uuid4())
    return [tool_use(tool, given, id), tool_result(output, id, fails)]


def run(command, error=None):
    return call("Bash", {"command": command}, f"Exit code 1\n{error}" if error else "fine", bool(error))


def fixing():
    edit = call("Edit", {"file_path": "/work/shop/rates.py"})
    return [*run("pytest", ERROR.format(7)), assistant("The zebra table lacks a default."), *edit, *run("pytest -q")]


def notice(pipeline, *records, project=None):
    if records:
        pipeline.ingest(append(pipeline.folder / f"{uuid.uuid4()}.jsonl", [user("Go on"), *records]), project)
    pipeline.run(mistakes_next)
    pipeline.run(decisions_next)
    return pipeline.memories("mistake", "decision")


def forget_passage(pipeline, words):
    erase_memories(pipeline.store, [memory for memory in pipeline.memories("passage") if words in memory.text])


def test_a_mistake_has_its_essence_files_and_fix_and_repeats_are_counted_in_one_memory(pipeline):
    notice(pipeline, *run("pytest tests/test_cart.py", ERROR.format(3)), *run("pytest", ERROR.format(4)))
    (mistake,) = notice(pipeline, *fixing())

    assert mistake.text == (
        "`pytest` failed (3 times): KeyError: 'vat_rate'\n"
        'Fix: changed rates.py. The agent said: "The zebra table lacks a default."'
    )
    assert mistake.files[0] == "rates.py" and mistake.client == "claude-code" and mistake.made_by and mistake.passages
    assert len(notice(pipeline, *fixing(), project="blog")) == 2


@pytest.mark.parametrize(
    "rerun",
    [
        run("ruff check ."),
        run("pytest tests/test_other.py"),
        run("pytest | head -3"),
        call("Bash", {"command": "pytest 2>&1 | tail -3"}, "1 failed, 4 passed"),
        [*call("Bash", {"command": "pytest"}, "The user doesn't want to proceed", True), user("Leave it")],
    ],
)
def test_only_a_run_that_shows_the_error_gone_makes_a_fix(pipeline, rerun):
    edit = call("Edit", {"file_path": "/work/shop/rates.py"})
    found = notice(pipeline, *run("pytest", ERROR.format(7)), *edit, *rerun)

    assert found and not any("Fix:" in memory.text for memory in found)


def test_a_program_that_a_pipe_feeds_can_fail(pipeline):
    (mistake,) = notice(pipeline, *run("cat rates.json | python3 load.py", ERROR.format(7)))

    assert "load.py" in mistake.text


def test_skipping_the_checks_is_no_fix(pipeline):
    failing = run("git commit -m rates", ERROR.format(7))

    (mistake,) = notice(pipeline, *failing, *run("git commit --no-verify -m rates"))

    assert "Fix:" not in mistake.text


def test_a_command_that_could_not_start_is_fixed_by_the_one_that_could(pipeline):
    (mistake,) = notice(pipeline, *run("pytest", "bash: pytest: command not found"), *run("uv run pytest"))

    assert "Fix: ran `uv run pytest` instead." in mistake.text


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("grep -r needle src", "Exit code 1"),
        ("cd src && ls old/ | wc -l", "Exit code 2\nls: cannot access 'old/': No such file or directory"),
        ("git diff --quiet", "Exit code 1"),
        ("npm test", "[Request interrupted by user for tool use]"),
        ("npm test", "Exit code 130\nerror: stopped"),
        ("rm -r build", "Permission to use Bash has been denied."),
        ("", "String to replace not found in file."),
    ],
)
def test_noise_is_no_mistake(command, output):
    assert failure_of(command, output) is None


def test_an_error_keeps_its_signature_across_folders_and_lines_but_not_across_causes():
    def signature(line):
        return failure_of("npm test", f"Exit code 1\n{line}\nerror: script exited with code 1").signature

    same = signature("/a/b/cart.ts(3,4): error TS2304: Cannot find name 'vat'.")
    assert same == signature("/c/cart.ts(9,1): error TS2304: Cannot find name 'vat'.")
    assert same != signature("/a/b/cart.ts(3,4): error TS2304: Cannot find name 'tax'.")
    assert signature("Error: connect ECONNREFUSED db:5432") != signature("Error: connect ECONNREFUSED db:6380")


def test_forgetting_the_source_takes_its_words_out_and_another_conversation_takes_over(pipeline):
    notice(pipeline, *run("pytest", ERROR.format(3)))
    notice(pipeline, *fixing(), user("Let's use the quagga queue."))

    forget_passage(pipeline, "zebra")
    forget_passage(pipeline, "quagga")
    (mistake,) = notice(pipeline)
    assert b"zebra" not in pipeline.dump() and b"quagga" not in pipeline.dump()

    ours = [each for each in pipeline.memories("passage") if each.conversation == mistake.conversation]
    erase_memories(pipeline.store, ours)
    assert [memory.text for memory in notice(pipeline)] == ["`pytest` failed: KeyError: 'vat_rate'"]
    forget_passage(pipeline, "vat_rate")
    assert notice(pipeline) == [] and b"sightings" not in pipeline.dump()


def test_what_was_forgotten_itself_stays_away(pipeline):
    found = notice(pipeline, *fixing(), user("Never commit the lock file."))
    assert {memory.kind for memory in found} == {"mistake", "decision"}

    erase_memories(pipeline.store, found)

    assert notice(pipeline) == notice(pipeline, *fixing()) == []


def test_only_the_users_own_words_become_decisions(pipeline):
    said = "Let's use MongoDB for carts."
    records = [assistant(said), *call("Bash", {"command": "cat notes"}, said), *run("grep x y", said)]

    assert notice(pipeline, *records) == []


def decide(prompt):
    decision = decision_in(prompt)
    return decision.text if decision else ""


@pytest.mark.parametrize(
    "prompt",
    [
        "Let's use Valkey for the cache.",
        "never do floating point maths on prices",
        "No, we keep the old invoice numbers.",
        "From now on migrations go in their own commit.",
        "I don't want an ORM in this service.",
    ],
)
def test_a_decision_is_taken_without_the_talk_around_it(prompt):
    assert decide(prompt) == prompt
    assert decide(f"Thanks for the table.\n{prompt}\nWhat is next?") == prompt


@pytest.mark.parametrize(
    "prompt",
    [
        "Should we use Valkey for the cache?",
        "What if we never stored prices as floats",
        "Maybe let's use Kafka, I am not sure.",
        "If we had more time, we will use Rust.",
        "The guide says:\n\nAlways use tabs. Let's use Kafka.",
        "Explain this\n```\n# never call this twice\nlet's use x\n```",
        "> Let's use Kafka.\nWho wrote that?",
        'Find where the string "never do that" is printed.',
        "It never works on my machine.",
        "Never mind, let's keep going.",
        "Yes, let's do it.",
        "It prints null instead of the total.",
    ],
)
def test_questions_hypotheticals_pasted_text_and_chores_are_no_decisions(prompt):
    assert decide(prompt) == ""
