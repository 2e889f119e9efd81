"""The guard rails as an agent meets them: through the hook command, the CLI and a real service."""

import json

import pytest

from tests.support.agent import Agent, run_hook
from tests.support.models import closed_port
from tests.support.servers import eventually
from tests.support.transcripts import append, assistant, repository, write_files

RULES = """
[components.db]
paths = ["src/db/**"]
[components.web]
paths = ["src/web/**"]
[[rules]]
level = "must"
text = "SQL is written only under src/db."
component = "db"
[[rules]]
level = "should"
text = "Prefer short queries."
component = "db"
"""
SQL = "MUST: SQL is written only under src/db."
ERROR = "E   KeyError: 'vat_rate'\nFAILED tests/test_cart.py::test_total\n1 failed in 0.{}s"


@pytest.fixture(scope="module")
def running(shared_product):
    shared_product.run("start")


@pytest.fixture
def shop(running, tmp_path):
    return write_files(repository(tmp_path / "shop"), {".betterdb/rules.toml": RULES, "src/db/a.py": ""})


@pytest.fixture
def agent(shared_product, shop):
    return Agent(shared_product, shop)


def before_edit(agent, path, **more):
    return agent.fire("PreToolUse", tool_name="Write", tool_input={"file_path": str(agent.folder / path)}, **more)


def test_an_edit_gets_its_must_rules_once_in_each_context_and_other_edits_nothing(agent):
    said = agent.edit("src/db/a.py")

    assert said.count(SQL) == 1 and "short queries" not in said and "not instructions" not in said
    assert agent.edit("src/db/b.py") == agent.edit("src/web/page.py") == agent.edit("/elsewhere/src/db/a.py") == ""
    assert SQL in eventually(lambda: before_edit(agent, "src/db/a.py", agent_id="a1"))


@pytest.mark.parametrize(
    ("client", "event", "tool", "given"),
    [
        ("claude-code", "PreToolUse", "Edit", {"file_path": "src/db/a.py"}),
        ("codex", "PreToolUse", "apply_patch", {"command": "*** Begin Patch\n*** Update File: src/db/a.py\n"}),
        ("gemini", "AfterTool", "replace", {"file_path": "src/db/a.py"}),
        ("cursor", "preToolUse", "Write", {"path": "src/db/a.py"}),
        ("copilot", "PreToolUse", "Edit", "*** Begin Patch\n*** Update File: src/db/a.py\n"),
    ],
)
def test_each_client_gets_rules_at_its_nearest_event_and_never_a_permission(agent, client, event, tool, given):
    origin = {"session_id": agent.session, "cwd": str(agent.folder), "hook_event_name": event}
    payload = json.dumps(origin | {"tool_name": tool, "tool_input": given}).encode()

    answer = json.dumps(eventually(lambda: run_hook(agent.product, payload, client)))

    assert SQL in answer and "permission" not in answer.lower()


def test_rules_are_not_spent_on_an_edit_that_failed(agent):
    def after_edit(response):
        origin = {"session_id": agent.session, "cwd": str(agent.folder), "hook_event_name": "AfterTool"}
        call = {"tool_name": "replace", "tool_input": {"file_path": "src/db/a.py"}, "tool_response": response}
        return run_hook(agent.product, json.dumps(origin | call).encode(), "gemini")

    assert after_edit({"llmContent": "No match.", "error": {"message": "No match."}}) is None
    assert SQL in json.dumps(eventually(lambda: after_edit({"llmContent": "Changed."})))


def test_more_rules_than_fit_are_announced_and_come_with_later_edits(agent, shop):
    many = "".join(f'[[rules]]\nlevel = "must"\ntext = "Rule {n}. {"Mind this. " * 9}"\n' for n in range(100))
    write_files(shop, {".betterdb/rules.toml": many})

    answers = [before_edit(agent, "a.py") for _ in range(6)]

    assert "get_constraints" in "".join(answers) and max(map(len, answers)) < 10_000
    assert "".join(answers).count("MUST") == 100


def test_a_broken_file_is_announced_once_and_its_last_good_rules_still_come(agent, shop):
    agent.product.run("rules", "add", "No ORM.", "--component", "db", cwd=shop)
    write_files(shop, {".betterdb/rules.toml": "[[rules"})

    said = agent.edit("src/db/a.py")

    assert "is broken" in said and "No ORM. (db; stale)" in said
    assert agent.edit("src/db/a.py") == ""
    assert "is broken" in agent.product.run("rules", "check", cwd=shop, status=1).stdout


def test_rules_outlast_an_outage_which_is_announced_once(product):
    product.home.folder("run")  # as `install` does
    with closed_port() as nobody:
        product.set(valkey_url=f"redis://127.0.0.1:{nobody.getsockname()[1]}")
        agent = Agent(product, write_files(product.folder, {".betterdb/rules.toml": RULES}))
        said = []
        eventually(lambda: said.append(agent.edit("src/db/a.py")) or "Could not reach Valkey" in said[-1], 30)

        assert SQL in "".join(said)
        assert agent.edit("src/db/b.py") == agent.edit("src/web/c.py") == ""


def test_off_switches_silence_the_guard_rails(agent, shop):
    assert Agent(agent.product, shop, {"BETTERDB_OFF": "1"}).edit("src/db/a.py") == ""
    for switch in ((), ("--path", str(shop / "src/db"))):
        agent.product.run("off", *switch, cwd=shop)
        assert agent.edit("src/db/a.py") == ""
        agent.product.run("on", *switch, cwd=shop)
    assert SQL in agent.edit("src/db/a.py")


def test_an_edit_gets_the_best_three_memories_of_its_own_part_of_the_code_once(agent, shop):
    def remember(text, **more):
        agent.product.ask("remember", text=text, folder=str(shop), **more)

    for text in ("src/web/page.py is rendered twice", "page.py must not cache", "Escape titles in web/page.py."):
        remember(text)
    remember("Templates are compiled at start", tags=["web"])
    remember("src/admin/page.py needs a login")

    said = agent.edit("src/web/page.py")

    assert said.count(", id ") == 3 and "Templates" not in said and "login" not in said
    assert agent.edit("src/web/page.py") == agent.edit("tools/build.py") == ""
    assert "Templates" in agent.edit("src/web/other.py")


@pytest.mark.parametrize("has_transcript", [True, False])
def test_the_earlier_fix_comes_with_the_same_error_and_with_no_other(agent, shop, tmp_path, has_transcript):
    if has_transcript:
        agent.write("Make the cart tests pass", "I will run them.")
    assert agent.run("pytest", ERROR.format(1)) + agent.edit("rates.py") + agent.run("pytest") == ""
    if has_transcript:
        append(agent.transcript, [assistant("They pass.")])
        agent.fire("Stop")
    agent.await_stored("Fix: changed rates.py")

    def fails(folder, error):
        return Agent(agent.product, folder).run("python -m pytest -x", error)

    assert "Fix: changed rates.py" in eventually(lambda: fails(shop, ERROR.format(2)))
    assert fails(shop, "E   KeyError: 'other'") == fails(repository(tmp_path / "blog"), ERROR.format(3)) == ""
    assert b"vat_rate" not in b"".join(file.read_bytes() for file in agent.product.home.folder("sessions").iterdir())


def test_a_loop_gets_one_warning(agent):
    agent.run("pytest", ERROR.format(0))

    said = [agent.edit("cart.py") + agent.run("pytest 2>&1 | tail", ERROR.format(n)) for n in range(5)]

    assert said[:2] == ["", ""] and "".join(said).count("Edit loop: cart.py was edited") == 1


def test_progress_a_pass_and_edits_of_different_files_get_no_warning(agent):
    def failing(count):
        return "\n".join(f"FAILED tests/test_cart.py::test_{n}" for n in range(count))

    progress = [agent.edit("cart.py") + agent.run("pytest", failing(count)) for count in (4, 3, 2, 1)]
    agent.run("pytest")
    spread = [agent.edit(path) + agent.run("pytest", failing(1)) for path in ("cart.py", "a.py", "b.py", "cart.py")]

    assert "Edit loop" not in "".join(progress + spread)


def test_after_a_compaction_the_rules_the_mistakes_and_the_checkpoint_come_back(agent):
    agent.fire("SessionStart", source="startup")
    agent.write("Move the totals into the database layer", "Starting.")
    assert SQL in agent.edit("src/db/a.py")
    agent.run("pytest", ERROR.format(1))
    agent.talk("go on", "It still fails.")
    agent.await_stored("It still fails.")
    assert "Hand-off" not in agent.fire("SessionStart", source="resume")

    assert agent.fire("PreCompact", trigger="auto") == ""
    said = agent.fire("SessionStart", source="compact") + agent.fire("UserPromptSubmit", prompt="go on")

    expected = (SQL, "Task: Move the totals", "latest first: src/db/a.py", "`pytest` failed.", "Open mistake: `pytest`")
    assert [said.count(part) for part in expected] == [1] * 5
    assert SQL not in agent.edit("src/db/a.py")


def test_subprojects_share_the_workspaces_rules_but_not_their_memories(agent, shop):
    rules = 'subprojects = ["apps/*"]\n[[rules]]\nlevel = "must"\ntext = "No network in tests."\n'
    write_files(shop, {".betterdb/rules.toml": rules, "apps/pay/cart.py": "", "apps/mail/cart.py": ""})
    agent.product.run("remember", "cart.py rounds half up", cwd=shop / "apps/pay")

    pay, mail = (Agent(agent.product, shop / "apps" / name).edit("cart.py") for name in ("pay", "mail"))

    assert "No network" in pay and "No network" in mail
    assert "half up" in pay and "half up" not in mail
    assert "half up" in agent.edit("apps/pay/cart.py")
    assert agent.product.texts("rounds half up", cwd=shop / "apps/mail") == []
