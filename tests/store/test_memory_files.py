import json
import re
from types import SimpleNamespace

import pytest

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.profile import PROFILE_ID
from betterdb.core.times import wall_clock
from betterdb.host.home import Home
from betterdb.ingest.switches import Switches
from betterdb.memories import tiers, versions
from betterdb.memories.forget.erasing import erase_memories
from betterdb.service.background.memory_files import take_in_memory_files
from betterdb.service.hooks.sessions import Sessions

FRONT = "---\nname: port\ndescription: The shop: its port\nmetadata:\n  type: project\n  originSessionId: abc\n---\n"
PORT = "The shop listens on port 8080."


class Files:
    """A user's client folders, and as much of a service as reads them."""

    def __init__(self, pipeline, folder):
        self.pipeline, self.store = pipeline, pipeline.store
        self.shop, self.claude, self.codex = folder / "my.shop", folder / "claude", folder / "codex"
        self.memory = self.claude / "projects" / re.sub("[^A-Za-z0-9]", "-", str(self.shop)) / "memory"
        for each in (self.shop, self.memory, self.codex / "memories"):
            each.mkdir(parents=True)
        home = Home.at(folder / "data")
        self.context = SimpleNamespace(
            home=home,
            store=self.store,
            capture=pipeline.capture,
            switches=Switches(home.folder("switches"), wall_clock),
            sessions=Sessions(home.folder("sessions"), 0, lambda *_: True),
            team=None,
            team_for=lambda _: None,
            open=lambda: None,
        )

    def write(self, name, text, **how):
        (self.memory / name).write_text(text, **how)
        return self.read()

    def read(self, again=False):
        roots = [("claude-code", str(self.claude)), ("codex", str(self.codex))]
        self.intake = take_in_memory_files(self.context, roots, again=again)
        return sorted(each.text for each in self.facts())

    def facts(self):
        return [each for each in self.pipeline.memories(*FACT_KINDS) if each.is_current]


@pytest.fixture
def files(pipeline, tmp_path):
    return Files(pipeline, tmp_path)


@pytest.mark.parametrize(
    ("text", "how"),
    [
        (FRONT + PORT, {"encoding": "utf-8-sig"}),
        (FRONT + PORT, {"encoding": "utf-16", "newline": "\r\n"}),
        (FRONT.removesuffix("---\n") + "\n" + PORT, {}),
        (f"---\nname: [port\ndescription: >\n  {PORT}\n---", {}),
        (f"# Project memory\n- [Port](port.md) — where it listens\n- {PORT}", {}),
    ],
)
def test_a_file_gives_one_fact_of_its_project_however_it_is_saved(files, text, how):
    assert files.write("port.md", text, **how) == [PORT]
    (fact,) = files.facts()
    assert (fact.loaded_by, files.store.catalog.project(fact.project).name) == ("claude-code", "my.shop")
    assert (files.read(again=True), files.intake.added) == ([PORT], 0)


def test_a_transcript_names_a_project_whose_folder_is_gone(files):
    files.shop.rmdir()
    assert files.write("port.md", PORT) == []
    assert "project is unknown" in files.intake.notices[0]
    (files.memory.parent / "abc.jsonl").write_text(json.dumps({"cwd": str(files.shop)}))
    assert files.read(again=True) == [PORT]


def test_edits_and_deletions_are_followed(files):
    files.write("port.md", FRONT + PORT)
    assert files.write("port.md", FRONT + "The shop now listens on port 90.") == ["The shop now listens on port 90."]
    (files.memory / "port.md").unlink()
    assert files.read() == []


def test_a_pin_moves_to_the_edited_fact(files):
    files.write("port.md", FRONT + PORT)
    tiers.pin(files.store, files.facts()[0].id, "local")
    files.write("port.md", FRONT + "The shop listens on port 90.")
    assert [(each.text, bool(each.pinned)) for each in files.facts()] == [("The shop listens on port 90.", True)]


@pytest.mark.parametrize(
    ("act", "left"),
    [
        (lambda store, fact: erase_memories(store, [fact]), []),
        (lambda store, fact: tiers.archive(store, fact.id, "local"), []),
        (lambda store, fact: versions.correct(store, fact.id, "It is 9090.", "local"), ["It is 9090."]),
    ],
)
def test_what_the_user_did_outlasts_reading_again_renaming_and_editing(files, act, left):
    files.write("port.md", FRONT + PORT)
    act(files.store, files.facts()[0])
    assert files.read(again=True) == left
    (files.memory / "port.md").rename(files.memory / "web.md")
    assert files.read() == left
    assert files.write("web.md", f"{FRONT}{PORT} Mind that.") == left
    assert files.write("web.md", f"{FRONT}{PORT} Mind that well.") == left


def test_secrets_and_private_words_are_not_stored(files):
    files.pipeline.capture.lineages.note_private("claude-code", "abc", "<private>Zorblatt</private>")
    text = f"{FRONT}{PORT} Ask Zorblatt.\n\npassword=hunter2Xy9z\n\n<private>\n\n- Quuxington\n\n</private>"
    (fact,) = files.write("port.md", text)
    assert fact.startswith(PORT)
    assert not re.search(b"Zorblatt|hunter2|Quuxington", files.pipeline.dump())


def test_what_was_written_while_off_stays_out(files):
    files.context.switches.turn_off("project", str(files.shop), from_ms=0)
    assert files.write("port.md", FRONT + PORT) == []
    files.context.switches.turn_on("project", str(files.shop), at_ms=1)
    assert files.read(again=True) == []
    assert files.write("port.md", f"{FRONT}{PORT} Mind that.") == []
    assert files.write("mail.md", "Mail goes through the relay.") == ["Mail goes through the relay."]


def test_codex_gives_the_lessons_of_each_task_group(files):
    (files.codex / "memories/MEMORY.md").write_text(
        f"# Task Group: Checkout\n\nscope: payments\napplies_to: cwd={files.shop}; reuse_rule=here only\n\n"
        "## Task 1: Mend refunds, success\n\n### rollout_summary_files\n\n"
        f"- rollout_summaries/a.md (cwd={files.shop}, updated_at=2026-03-05T10:00:00+00:00, thread_id=t-1)\n\n"
        "### keywords\n\n- refunds, cents\n\n## Reusable knowledge\n\n- Refunds are kept in cents. [Task 1]\n\n"
        "## Failures and how to do differently\n\n- Webhooks time out -> answer first. [Task 1]\n"
    )
    files.read()
    assert {(each.kind, each.text, each.loaded_by, each.session_id) for each in files.facts()} == {
        ("decision", "Refunds are kept in cents.", "codex", "t-1"),
        ("warning", "Webhooks time out -> answer first.", "codex", "t-1"),
    }


def test_the_preferences_in_codexs_summary_join_the_profile(files):
    (files.codex / "memories/memory_summary.md").write_text(
        "v1\n\n## User preferences\n\n- Answer briefly.\n\n## What's in Memory\n\n- Checkout: refunds\n"
    )
    files.read()
    assert [(each.text, each.project) for each in files.facts()] == [("Answer briefly.", PROFILE_ID)]
