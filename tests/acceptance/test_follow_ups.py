"""What came of an injection, and the user's word that it was not useful."""

from tests.support.agent import Agent
from tests.support.servers import eventually
from tests.support.transcripts import append, assistant, repository, user

EARLIER = "5e1f0c3a-0000-4000-8000-000000000001"
QUESTION = "Why did we move the quokka invoices to the nightly batch?"


def earlier_work(product, name):
    folder = repository(product.user_home / name)
    session, talk = EARLIER.replace("0001", f"{len(name):04}"), {"cwd": str(folder)}
    records = [
        user("Move the quokka invoices to the nightly batch", session=session, **talk),
        assistant("I moved the quokka invoices to the nightly batch, because the bank throttles us.", session=session),
    ]
    product.run("ingest", append(product.user_home / f"{session}.jsonl", records), "--wait")
    return folder, session


def latest_conversation_item(product):
    return next(item for item in product.json("log")["injections"][0]["items"] if item["followed_up"] is not None)


def test_opening_a_conversation_counts_as_a_follow_up(shared_product):
    product = shared_product
    folder, session = earlier_work(product, "opened")
    agent = Agent(product, folder)
    assert session[:8] in agent.insist("SessionStart", source="startup")
    assert latest_conversation_item(product)["followed_up"] is False

    product.ask("tools/get_memory", id=session, caller={"folder": str(folder), "session_id": agent.session})

    assert latest_conversation_item(product)["followed_up"] is True
    assert "1 of 1 conversations" in product.run("log", "--limit", "1").stdout


def test_what_was_not_useful_stays_away_from_where_it_came(shared_product):
    product = shared_product
    folder, session = earlier_work(product, "not-useful")
    Agent(product, folder).insist("SessionStart", source="startup")
    id = latest_conversation_item(product)["id"]

    assert product.json("log", "--not-useful", id)["kept_from"] == "the brief and from edits"
    assert session[:8] not in product.ask("brief", folder=str(folder))["text"]
    assert "throttles" in eventually(lambda: Agent(product, folder).fire("UserPromptSubmit", prompt=QUESTION))

    assert "prompts" in product.json("log", "--not-useful", id)["kept_from"]
    assert "throttles" not in Agent(product, folder).fire("UserPromptSubmit", prompt=QUESTION)

    product.run("log", "--useful", id)
    assert session[:8] in product.ask("brief", folder=str(folder))["text"]
