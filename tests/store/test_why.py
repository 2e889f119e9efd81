"""From a line, a file, a commit or an issue to the conversations behind it, in a real repository."""

import pytest

from betterdb.core.errors import BetterDBError
from betterdb.recall.clues import question_for
from betterdb.recall.reasons import choose_quotations
from betterdb.recall.tracing import trace
from tests.support.tracing import REASON, RETRY, Conversation, at, commit
from tests.support.transcripts import git, repository, write_files

REFUND = "def refund_order(order):\n    ledger.reverse(order.payment)\n    notify_customer(order)\n"


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "git@example.com:acme/shop.git")


@pytest.fixture
def why(pipeline, shop):
    def ask(target):
        for file in sorted((shop.parent / "transcripts").rglob("*.jsonl")):
            pipeline.ingest(file)
        pipeline.extract()
        pipeline.indexes.catch_up()
        visibility = pipeline.visibility("shop")
        reader = pipeline.indexes.keywords.reader(visibility)
        return trace(pipeline.store, reader, visibility, question_for(shop, target).clues)

    return ask


def sessions(traces):
    return [each.card.session_id for each in traces]


def reasons(shop, target, traces):
    quotations = choose_quotations(traces[0].candidates, question_for(shop, target).topic)
    return [each.text for each in quotations if each.is_reason]


def wrote_retry(shop):
    conversation = Conversation(shop, 10).say(REASON).write("billing.py", RETRY).say("Sending now retries.")
    conversation.save()
    return conversation.session


def test_a_hash_in_the_transcript_is_certain(shop, why):
    conversation = Conversation(shop, 10).say(REASON).write("billing.py", RETRY)
    hash = commit(shop, "Retry", at(10))
    conversation.use("Bash", {"command": 'git commit -m "Retry"'}, f"[main {hash[:7]}] Retry\n 1 file changed").save()

    for target in (hash[:9], "billing.py:2"):
        found = why(target)
        assert [(each.card.session_id, each.confidence) for each in found] == [(conversation.session, "certain")]
        assert reasons(shop, target, found) == [REASON]


def test_lines_are_traced_before_a_commit_by_hand_and_after_an_amend_and_a_rename(shop, why):
    session = wrote_retry(shop)
    assert sessions(why("billing.py:2")) == [session]
    commit(shop, "wip", at(12))
    commit(shop, "Other words", at(13), "--amend")
    git(shop, "mv", "billing.py", 'in "vöice".py')
    assert sessions(why('in "vöice".py:2')) == [session]
    commit(shop, "Rename", at(14))
    write_files(shop, {'in "vöice".py': f"TYPED_BY_HAND = 5\n{RETRY}"})

    assert [(each.card.session_id, each.confidence) for each in why('in "vöice".py:3')] == [(session, "likely")]
    assert sessions(why('in "vöice".py')) == [session]
    assert why('in "vöice".py:1') == []


def test_each_line_of_a_squash_goes_to_the_conversation_that_wrote_it(shop, why):
    first = wrote_retry(shop)
    second = Conversation(shop, 11, "Add refunds to the shop.").write("refunds.py", REFUND).say("Refunds are added.")
    second.save()
    commit(shop, "Billing (#7)", at(15))

    assert sessions(why("billing.py:2")) == [first]
    assert sessions(why("refunds.py:2")) == [second.session]
    assert set(sessions(why("HEAD"))) == {first, second.session}
    assert reasons(shop, "refunds.py:2", why("refunds.py:2")) == []


def test_file_time_and_stock_lines_are_no_match(shop, why):
    stock = "import logging\nif err != nil {\n    return nil, err\n}\n"
    Conversation(shop, 10).write("billing.py", stock + RETRY).say("Done with the retries.").save()
    write_files(shop, {"billing.py": stock + REFUND})
    commit(shop, "Refund orders", at(10, 1))

    assert [why(target) for target in ("billing.py:1", "billing.py:2", "billing.py:6", "HEAD")] == [[]] * 4


def test_lines_written_after_the_commit_are_no_match(shop, why):
    write_files(shop, {"billing.py": RETRY})
    commit(shop, "Retry", at(8))
    wrote_retry(shop)

    assert why("billing.py:2") == []


def test_a_subagents_edit_goes_to_its_parent(shop, why):
    parent = Conversation(shop, 10).say("A subagent made sending retry.")
    parent.save()
    subagent = Conversation(shop, 10, session=parent.session, isSidechain=True, agentId="a1")
    subagent.say(REASON).write("billing.py", RETRY).save(f"{parent.session}/subagents/agent-a1")
    commit(shop, "wip", at(12))

    found = why("billing.py:2")
    assert sessions(found) == [parent.session]
    assert reasons(shop, "billing.py:2", found) == [REASON]


def test_a_subject_that_the_agent_proposed_is_evidence(shop, why):
    conversation = Conversation(shop, 10).say("Use this commit message:\n\n`Retry invoices that the gateway drops`")
    conversation.save()
    write_files(shop, {"billing.py": RETRY})
    commit(shop, "Retry invoices that the gateway drops", at(11))

    assert sessions(why("billing.py:2")) == [conversation.session]


def test_a_number_finds_its_conversations_and_commits_and_not_those_of_others(shop, why):
    ours = Conversation(shop, 10, "Fix https://example.com/acme/shop/issues/12 today.").say("It is fixed.")
    ours.save()
    Conversation(shop, 11, "Look at #123, at other/lib#12 and at 12 more.").say("I have read them.").save()
    hash = commit(shop, "Close #12", at(12), "--allow-empty")
    commit(shop, "Close #123 and other/lib#12", at(13), "--allow-empty")

    for target in ("#12", "https://example.com/acme/shop/pull/12"):
        assert sessions(why(target)) == [ours.session]
        assert [each.hash for each in question_for(shop, target).commits] == [hash]


def test_bad_input_names_its_cause(shop, tmp_path):
    write_files(shop, {"billing.py": RETRY})
    for folder, target, cause in (
        (shop, "missing.py:1", "no file missing.py"),
        (shop, "billing.py:4", "from 1 to 3"),
        (shop, "billing.py:0", "from 1 to 3"),
        (shop, "abcdef12", "no file or commit"),
        (shop, "x" * 4000, "no file or commit"),
        (shop, "--output=x", "dash"),
        (shop, ".", "is a folder"),
        (tmp_path, "HEAD", "not in a git repository"),
    ):
        with pytest.raises(BetterDBError, match=cause):
            question_for(folder, target)
