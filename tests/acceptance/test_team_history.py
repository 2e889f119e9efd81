"""A connected machine brings along what it has: its earlier history, an import, an index and a program's chat."""

import json
import os
import pty
import select
import subprocess

import pytest

from tests.support.servers import eventually
from tests.support.transcripts import write_files


def save(member, text, folder=None, **fields):
    return member.machine.ask("remember", folder=str(folder or member.work), text=text, **fields)["id"]


def send(member):
    return member.machine.ask("send-history")


def test_history_goes_only_if_asked_and_less_what_is_unchosen_forgotten_or_off(member, machine, server):
    kept = member.said(member.work, "The lemur key is in the safe", "Builds use bazel")
    hushed = member.said(member.work / "vault", "The axolotl is in the vault")
    member.ingest(kept, hushed, member.said(member.diary, "A lonely narwhal"))
    old = save(member, "We deploy on Fridays")
    machine.ask("pin", id=machine.ask("update", id=old, text="We deploy on Tuesdays")["id"])
    save(member, "I like the marmot style", everywhere=True)
    save(member, "A narwhal dream", member.diary)
    machine.ask("forget", matching="lemur", confirmed=True)
    machine.run("off", "--path", member.work / "vault")

    assert "send-history" in member.join().stdout and member.on_server() == ""
    assert machine.ask("send-history", dry_run=True)["conversations"] == 1 and member.on_server() == ""
    first, second = machine.json("send-history"), send(member)

    assert (first["projects"], first["new_memories"], first["new_turns"] > 0) == ([member.work.name], 1, True)
    assert (second["new_memories"], second["new_turns"]) == (0, 0)
    assert "Builds use bazel" in member.on_server() and "Fridays" not in member.on_server()
    assert [word for word in ("lemur", "axolotl", "narwhal", "marmot") if server.files_holding(word)] == []
    assert [hit["text"] for hit in member.caller().call("pinned", project=member.work.name)["memories"]] == [
        "We deploy on Tuesdays"
    ]
    assert server.caller("bob", member.team).call("list")["memories"] == []
    assert member.ingest(kept)["turns"] == 0

    machine.run("off", cwd=member.work)
    assert (send(member)["projects"], "memory is off" in send(member)["notices"][0]) == ([], True)


def test_a_sent_memory_is_listed_corrected_and_forgotten_as_one(member, machine, server):
    corrected, forgotten = save(member, "The cache holds a day"), save(member, "The pangolin host is ours")
    member.connect()
    send(member)
    assert sorted(hit["text"] for hit in member.listed(member.work)) == [
        "The cache holds a day",
        "The pangolin host is ours",
    ]

    machine.ask("update", id=corrected, text="The cache holds an hour")
    (on_server,) = (hit["id"] for hit in member.listed(member.work) if "pangolin" in hit["text"])
    assert on_server != forgotten
    machine.ask("forget", ids=[on_server], confirmed=True)
    assert send(member)["new_memories"] == 0

    facts = machine.ask("facts", folder=str(member.work))["facts"]
    assert [hit["text"] for hit in facts if hit["project"] == member.work.name] == ["The cache holds an hour"]
    assert machine.files_holding("pangolin") == server.files_holding("pangolin") == []


def test_what_the_user_did_to_derived_memories_holds_on_the_server(member, machine):
    def by_kind(memories):
        return {(hit["kind"], hit["session_id"]): hit for hit in memories}

    dismissed = member.said(member.work, "We decided to use Postgres for the ledger instead of MySQL.")
    pinned = member.said(member.work, "Repair the slow invoice export")
    member.ingest(dismissed, pinned)
    ours = by_kind(member.listed(member.work))
    machine.ask("archive", id=ours["decision", dismissed.session]["id"])
    machine.ask("pin", id=ours["passage", pinned.session]["id"], reason="for Monday")
    machine.ask("forget", ids=[ours["summary", pinned.session]["id"]], confirmed=True)
    member.connect()
    send(member)

    ada = member.caller()
    theirs = by_kind(ada.call("list")["memories"])
    assert ("summary", dismissed.session) in theirs and ("summary", pinned.session) not in theirs
    assert theirs["passage", pinned.session]["pinned"] == "for Monday"
    facts = ada.call("facts", project=member.work.name)
    assert facts["facts"] == facts["suggested"] == []

    ada.call("unpin", id=theirs["passage", pinned.session]["id"])
    send(member)
    assert ada.call("pinned", project=member.work.name)["memories"] == []


def test_a_run_that_was_cut_short_is_finished_by_the_next(member, machine):
    member.ingest(*(member.said(member.work, f"Tune the {part} queue") for part in ("mail", "print", "scan")))
    save(member, "Queues are drained at night")
    member.connect()
    with machine.answering("send-history", "{}") as response:
        assert "progress" in json.loads(response.readline())

    send(member)

    texts = [hit["text"] for hit in member.caller().call("list")["memories"] if hit["kind"] != "summary"]
    assert len(texts) == len(set(texts)) == 4


@pytest.mark.parametrize("answer", ["y", ""])
def test_connecting_on_a_terminal_offers_to_send_the_history(member, machine, server, answer):
    save(member, "Refunds take a week")
    ours, theirs = pty.openpty()
    command = machine.command("connect", server.url, "--project", member.work)
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, env=machine.env, start_new_session=True, **pipes)
    asked = b""
    try:
        for question, typed in ((b"Token: ", member.token), (b"[y/N] ", answer)):
            while not asked.endswith(question):
                more = select.select([process.stderr], [], [], 60)[0] and process.stderr.read1()
                assert more, asked
                asked += more
            os.write(ours, f"{typed}\n".encode())
        process.communicate(timeout=60)
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)

    assert b"1 saved memories" in asked
    assert ("Refunds" in member.on_server()) == (answer == "y")


def test_an_import_passes_on_only_its_own_records_of_chosen_projects_and_none_twice(member, machine, server, tmp_path):
    def import_(file):
        return machine.ask("import", folder="/", file=str(tmp_path / file))

    member.ingest(member.said(member.work, "Move the totals to cents"), member.said(member.diary, "A shy dormouse"))
    save(member, "Totals are rounded once")
    machine.ask("export", folder="/", file=str(tmp_path / "before.jsonl"))
    save(member, "The capybara is in no export")
    member.connect()

    assert import_("before.jsonl")["sent"]["projects"] == [member.work.name]
    assert "totals to cents" in member.on_server() and "rounded once" in member.on_server()
    assert server.files_holding("dormouse") == server.files_holding("capybara") == []

    member.ingest(member.said(member.work, "Said after joining"))
    assert machine.ask("export", folder="/", file=str(tmp_path / "before.jsonl"))["unconfirmed"] is None
    records = [json.loads(line)["record"] for line in (tmp_path / "before.jsonl").read_text().splitlines()]
    texts = [record.get("text") for record in records if "stored_at_ms" not in record or "conversation" not in record]
    for text in ("Move the totals to cents", "Totals are rounded once", "Said after joining"):
        assert texts.count(text) == 1
    sent = import_("before.jsonl")["sent"]
    assert (sent["new_turns"], sent["new_memories"]) == (0, 1)  # the capybara


def test_a_chosen_project_is_indexed_on_the_server_and_another_is_not(member, machine, server):
    def index(folder=member.work):
        answer = machine.ask("index", folder=str(folder), path=".")
        return answer["added"], answer["unchanged"], answer["removed"]

    readme = "# Shop\n\nSells socks.\n\n## Keys\n\nAsk the ocelot.\n"
    write_files(member.work, {"README.md": readme, "docs/adr/001.md": "# Cents\n\nAmounts are integers.\n"})
    write_files(member.diary, {"README.md": "# Diary\n\nAbout a meerkat.\n"})
    index()
    machine.ask("forget", matching="ocelot", confirmed=True)
    member.connect()

    assert [index(), index(), index(member.diary)] == [(2, 0, 0), (0, 2, 0), (1, 0, 0)]
    assert "Sells socks" in member.on_server()
    assert server.files_holding("ocelot") == server.files_holding("meerkat") == []

    write_files(member.work, {"README.md": readme.replace("socks", "hats")})
    (member.work / "docs/adr/001.md").unlink()
    assert [index(member.work / "docs"), index()] == [(0, 0, 1), (1, 0, 1)]
    assert [hit["text"] for hit in member.listed(member.work)] == [member.on_server()]
    assert "Sells hats" in member.on_server()


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_program_that_adds_its_chat_again_brings_nothing_forgotten_into_the_other_store(member, machine, has_ids):
    words = ["The jerboa key is under the mat", "Noted.", "The vicuna host is down", "I see.", "Is CI green?", "It is."]
    messages = [
        {"role": ("user", "assistant")[at % 2], "content": text, **({"id": f"m{at}"} if has_ids else {})}
        for at, text in enumerate(words)
    ]

    def add(count):
        item = {"messages": messages[:count], "meta": {"sessionId": "chat"}}
        machine.ask("add", folder=str(member.work), item=item)
        eventually(lambda: words[count - 2] in str(member.listed(member.work)))

    add(2)
    machine.ask("forget", matching="jerboa", confirmed=True)
    member.connect()
    add(4)
    assert "vicuna" in member.on_server() and member.server.files_holding("jerboa") == []

    machine.ask("forget", matching="vicuna", confirmed=True)
    machine.ask("disconnect")
    add(6)
    assert [word for word in ("jerboa", "vicuna") if word in str(member.listed(member.work))] == []
