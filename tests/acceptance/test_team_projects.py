"""A connected machine: what goes to the team, what stays, and forgetting in both stores."""

import json

from tests.support.agent import Agent
from tests.support.servers import eventually
from tests.support.team import join
from tests.support.tracing import REASON, RETRY, Conversation, at, commit


def test_only_the_chosen_project_goes_to_the_team_and_both_stores_answer(member, machine, server):
    status, refusal = machine.post("connect", json.dumps({"url": server.url, "token": "t", "folder": "/"}))
    assert status == 400 and "--project" in refusal["error"]
    join(machine, server, member.token, cwd=member.work)

    member.ingest(member.said(member.work, "The heron cache holds prices"), member.said(member.diary, "A lonely tapir"))
    note = machine.ask("remember", folder=str(member.diary), text="The heron dream about a tapir")["id"]
    live = Agent(machine, member.diary)
    live.talk("The tapir again", "Noted.")
    live.await_stored("tapir again")
    machine.ask("update", id=note, text="The heron dream about two tapirs")

    assert "heron cache" in member.on_server()
    assert server.files_holding("tapir") == server.files_holding(member.diary.name) == []
    found = machine.ask("search", folder="/", query="heron", all_projects=True, limit=10)["hits"]
    assert {member.work.name, member.diary.name} <= {hit["project"] for hit in found}
    assert {member.work.name, member.diary.name} <= {each["name"] for each in machine.ask("projects")["projects"]}
    assert member.work.name in machine.run("status").stdout
    assert machine.post("share", json.dumps({"ids": [note]}))[0] == 400


def test_what_is_forgotten_in_one_store_never_reaches_the_other(member, machine, server):
    before = member.said(member.work, "The quokka key is in the safe", "The numbat port is 81", "Builds use make")
    member.ingest(before)
    machine.ask("forget", matching="quokka", confirmed=True)
    member.connect()
    after = member.said(member.work, "The wombat host is down", "Tests use pytest")
    member.ingest(before, after)
    assert "Builds use make" in member.on_server() and server.files_holding("quokka") == []

    in_both = [hit["id"] for hit in member.listed(member.work) if hit["kind"] == "passage" and "numbat" in hit["text"]]
    machine.ask("forget", ids=in_both, confirmed=True)
    machine.ask("forget", matching="wombat", confirmed=True)
    assert "numbat" not in member.on_server()
    machine.ask("disconnect")
    member.ingest(before, after)

    kept = " ".join(hit["text"] for hit in member.listed(member.work))
    assert "Tests use pytest" in kept
    assert [word for word in ("quokka", "numbat", "wombat") if word in kept] == []


def test_spooled_text_can_be_forgotten_and_never_goes_to_the_next_team(member, machine, server):
    member.connect()
    tokens = server.ask("tokens")["tokens"]
    server.ask("tokens/revoke", id=next(each["id"] for each in tokens if each["team"] == member.team))
    agent = Agent(machine, member.work)
    agent.talk("The dugong is a secret", "Noted.")
    eventually(lambda: machine.files_holding("dugong"))
    status, reply = machine.post("forget", json.dumps({"matching": "dugong", "confirmed": True}))
    assert status == 503 and "may still have it" in reply["error"]
    assert machine.files_holding("dugong") == []
    agent.talk("The gannet waits for the first team", "Noted.")
    eventually(lambda: machine.files_holding("gannet"))
    assert machine.ask("search", folder="/", query="gannet", all_projects=True)["notices"]

    member.token = server.token("ada", "the next")
    member.connect()

    agent.await_stored("gannet")
    assert server.files_holding("gannet") == []


def test_a_connection_of_0_1_0_sends_nothing_until_projects_are_chosen(member, machine, server):
    machine.close()
    (machine.home.path / "team.json").write_text(json.dumps({"url": server.url, "token": member.token}))
    for number, (folder, text) in enumerate([(member.work, "A spooled kudu"), (member.diary, "A spooled oryx")]):
        id = str(number) * 16
        turn = {"id": id, "conversation": id, "position": 0, "exchange": 0, "role": "user", "said_at_ms": 1}
        place = {"name": folder.name, "path": str(folder), "remote": f"example.com/acme/{folder.name}"}
        origin = {"conversation": id, "session_id": id, "client": "plain", "source": "s", "place": place}
        batch = {"format": 1, "origin": origin, "turns": [turn | {"text": text}]}
        (machine.home.path / "spool" / f"{number}.json").write_text(json.dumps(batch))

    assert "until you choose" in machine.ask("status")["problems"][-1]
    assert "until you choose" in Agent(machine, member.work).insist("SessionStart", source="startup")
    assert member.on_server() == ""

    join(machine, server, "", member.work)

    eventually(lambda: "kudu" in member.on_server())
    eventually(lambda: member.listed(member.diary))
    assert server.files_holding("oryx") == []

    spool = next((machine.home.path / "team-spool").iterdir())
    (spool / "0.json").write_text("{")
    Agent(machine, member.work).talk("The eland comes after a bad batch", "Noted.")
    eventually(lambda: "eland" in member.on_server())
    assert "set aside" in machine.ask("status")["problems"][-1]


def test_own_conversations_are_listed_read_and_handed_off_from_both_stores(member, machine, server):
    moved = member.said(member.work, "Repair the slow cart page")
    member.ingest(moved)
    member.connect()
    moved.write("Now also round the totals", "Rounded the totals to whole cents.")
    work, diary = member.said(member.work, "Add the invoice export"), member.said(member.diary, "Plan the garden beds")
    member.ingest(moved, work, diary)
    ids = [agent.transcript.stem for agent in (moved, work, diary)]

    def listed(**fields):
        cards = machine.ask("conversations", folder=str(member.work), limit=100, **fields)["conversations"]
        return [card["session_id"] for card in cards if card["session_id"] in ids]

    eventually(lambda: sorted(listed(all_projects=True)) == sorted(ids))
    assert listed(query="invoice export")[0] == ids[1] and ids[2] not in listed()
    turns = [turn["text"] for turn in machine.json("show", ids[0][:8])["turns"]]
    assert turns.count("User: Repair the slow cart page") == turns.count("User: Now also round the totals") == 1
    for id, words in zip(ids, ("round the totals", "invoice export", "garden beds"), strict=True):
        assert words in machine.ask("tools/get_memory", id=id[:8])
        assert words in machine.ask("handoff", folder="/", session_id=id[:8])["text"]

    teammate = server.caller("bob", member.team)
    with teammate.http:
        assert teammate.call("conversations")["conversations"] == []
        for name in ("show-session", "read-session", "handoff-by-id", "tools/get_memory"):
            assert teammate.post(name, id=ids[1]).status_code == 404


def test_a_program_adds_to_and_recalls_from_the_store_that_keeps_its_project(member, machine, server):
    member.connect()
    machine.ask("remember", folder=str(member.work), text="Refunds need a receipt")

    for folder, words in ((member.work, "The ibex queue is full"), (member.diary, "I dreamt of a gecko")):
        item = {"messages": [{"role": "user", "content": words}], "meta": {"sessionId": "1"}}
        assert machine.ask("add", folder=str(folder), item=item) == {"is_stored": True, "notices": []}
        assert words in str(member.listed(folder))

    assert "ibex" in member.on_server()
    assert server.files_holding("gecko") == []
    assert "need a receipt" in machine.ask("context", folder=str(member.work), prompt="Hi", session_id="2")["text"]


def test_a_member_traces_a_line_to_their_own_conversation_and_a_teammate_does_not(member, machine, server):
    shop = member.work
    member.connect()
    conversation = Conversation(shop, 10).say(REASON).write("billing.py", RETRY).say("Sending now retries.")
    machine.run("ingest", conversation.save())
    commit(shop, "wip", at(12))

    eventually(lambda: machine.ask("why", folder=str(shop), target="billing.py:2")["conversations"])
    (found,) = machine.json("why", "billing.py:2", cwd=shop)["conversations"]
    assert (found["session_id"], found["passages"][0]["text"]) == (conversation.session, REASON)

    clues = {"sort": "file", "paths": ["billing.py"], "place": {"name": shop.name, "remote": member.remote}}
    ada, bob = (server.caller(name, member.team) for name in ("ada", "bob"))
    assert (len(ada.call("trace", **clues)), bob.call("trace", **clues)) == (1, [])
    assert ada.post("why", folder=str(shop), target="HEAD").status_code == 404
