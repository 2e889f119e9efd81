"""Scouting in a real repository."""

import os
import threading

import pytest
from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, ModelReplyError, ModelUnavailableError
from betterdb.core.settings import Settings
from betterdb.providers.choice import Models
from betterdb.scout.index import Place
from betterdb.scout.ranking import rank
from betterdb.text.scout_report import report_lines
from tests.support.models import WordEmbedder
from tests.support.secrets import ADDRESS, CORE
from tests.support.service import Service
from tests.support.tracing import REASON, RETRY, Conversation, at, commit
from tests.support.transcripts import git, repository, write_files

REFUND = "def refund_order(order):\n    ledger.reverse(order.payment)\n"
MANY = "".join(f"def step_{number}():\n    return {number}\n" for number in range(300))


@pytest.fixture
def shop(tmp_path):
    return write_files(repository(tmp_path / "shop"), {"billing.py": RETRY, "orders/refunds.py": REFUND})


@pytest.fixture
def service(pipeline, valkey_server, shop):
    return Service(pipeline, valkey_server, shop)


@pytest.fixture
def embedded(pipeline, monkeypatch):
    """The chunks that the embedder is given."""
    texts, embed = [], pipeline.embedder.embed
    monkeypatch.setattr(
        pipeline.embedder, "embed", lambda more: texts.extend(t for t in more if "\n" in t) or embed(more)
    )
    return texts


def paths(service, query, **more):
    return [hit.path for hit in service.ask("scout", query=query, limit=50, **more).hits]


def test_a_hit_has_its_place_its_code_and_the_conversation_behind_it(pipeline, service, shop):
    conversation = Conversation(shop, 10).say(REASON).write("billing.py", f"{REFUND}\n\n{RETRY}").say("It retries.")
    commit(shop, "Retry", at(12))
    pipeline.ingest(conversation.save())
    pipeline.extract()
    service.context.indexes.catch_up()

    found = service.ask("scout", query="how many attempts to post to the gateway?", folder=str(shop / "orders"))

    hit = found.hits[0]
    assert (hit.path, hit.line, hit.name, hit.text, found.notices) == ("billing.py", 5, "send_invoice", RETRY[:-1], [])
    assert [(each.session_id, each.passages[0].text) for each in hit.conversations] == [(conversation.session, REASON)]
    assert report_lines(found, str(shop / "orders"), 6)[0] == "../billing.py:5  send_invoice"


def test_a_name_finds_its_definition_first(service, shop):
    write_files(shop, {"refund_order.py": "refund_order(refund_order)\n" * 3})

    assert paths(service, "refund_order")[0] == paths(service, "what is refund_order?")[0] == "orders/refunds.py"


@pytest.mark.parametrize(("aside", "asking"), [("tests/cart.py", "test"), ("cart_test.go", "tests"), ("a.md", "docs")])
def test_a_test_or_a_document_that_is_a_little_closer_comes_first_only_if_asked_for(aside, asking):
    places = [Place(number, number, path, 1, None) for number, path in enumerate((aside, "latest.py", "a.py", "b.py"))]
    cosines = {0: 0.6, 1: 0.55, 2: 0.1, 3: 0.1}

    assert [rank(query, places, {}, {}, cosines)[0].path for query in ("tax", f"tax {asking}")] == ["latest.py", aside]


def test_only_what_changed_is_embedded_again(service, shop, embedded):
    paths(service, "refund")
    embedded.clear()
    before = (shop / "billing.py").stat()
    write_files(shop, {"billing.py": RETRY.replace("gateway", "courier"), "orders/refunds.py": f"\n\n{REFUND}"})
    os.utime(shop / "billing.py", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert "courier" in service.ask("scout", query="courier").hits[0].text
    assert service.ask("scout", query="refund").hits[0].line == 3
    assert len(embedded) == 1
    (shop / "billing.py").unlink()
    assert paths(service, "courier") == ["orders/refunds.py"]


def test_worktrees_share_vectors_and_each_finds_its_own_code(service, shop, embedded):
    commit(shop, "Start", at(9))
    git(shop, "worktree", "add", other := shop.with_name("other"))
    write_files(other, {"extra.py": "def courier():\n    pass\n"})

    for _ in range(2):
        assert "extra.py" in paths(service, "courier", folder=str(other))
        assert "extra.py" not in paths(service, "courier")
    assert len(embedded) == 3


def test_keywords_answer_while_vectors_are_made(pipeline, service, shop, monkeypatch):
    write_files(shop, {"steps.py": MANY})
    may_go_on, embed = threading.Event(), pipeline.embedder.embed
    monkeypatch.setattr(pipeline.embedder, "embed", lambda texts: may_go_on.wait() and embed(texts))

    early = service.ask("scout", query="refund")
    may_go_on.set()

    assert [hit.path for hit in early.hits] == ["orders/refunds.py"]
    assert "Only keywords" in early.notices[0]
    assert service.ask("scout", query="refund", wait=True).notices == []


@pytest.mark.parametrize(("fault", "notice"), [(ModelUnavailableError, "It is away"), (ModelReplyError, "3 of 4")])
def test_a_fault_of_the_embedder_is_named_and_passes(pipeline, service, monkeypatch, fault, notice):
    def embed(texts):
        if any("gateway" in text for text in texts):
            raise fault("It is away.")
        return WordEmbedder().embed(texts)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline.embedder, "embed", embed)
        found = service.ask("scout", query="refund")

    assert found.hits[0].path == "orders/refunds.py" and notice in found.notices[0]
    assert service.ask("scout", query="refund").notices == []


def test_what_is_ignored_off_secret_or_no_text_is_not_read(service, shop, embedded, tmp_path):
    hidden = ("ignored.py", "forced.py", ".env", "keys/site.pem", "yarn.lock", "hr/pay.py", "q.sql")
    write_files(shop, dict.fromkeys(hidden, "quince\n") | {".gitignore": "ignored.py\nforced.py\n"})
    write_files(shop, {"data.bin": "quince\0", "big.txt": "quince\n" * 200_000})
    (shop / "link.py").symlink_to(write_files(tmp_path, {"outside.py": "quince"}) / "outside.py")
    git(shop, "add", "-f", "forced.py")
    service.context.switches.turn_off("pattern", str(shop / "hr"))
    service.context.switches.turn_off("pattern", "*.sql")

    assert set(paths(service, "quince")) == {".gitignore", "billing.py", "orders/refunds.py"}
    assert "quince" not in "".join(embedded)
    for path in (*hidden, "data.bin", "big.txt", "link.py", "../outside.py", "orders", "gone.py"):
        with pytest.raises(BetterDBError, match=path):
            service.ask("scout", query="what is it?", file=path)


def test_the_off_switches_hold_for_what_was_indexed_before(service, shop):
    assert "billing.py" in paths(service, "gateway")
    service.context.switches.turn_off("pattern", "billing.py")
    assert "billing.py" not in paths(service, "gateway")

    with pytest.raises(InputError, match="off"):
        paths(service, "refund", caller=service.agent_that_is_off())
    service.context.switches.turn_off("project", str(shop))
    with pytest.raises(InputError, match="off"):
        paths(service, "refund")


def test_no_secret_is_shown_or_embedded_and_no_code_is_stored(pipeline, service, shop, embedded):
    write_files(shop, {"db.py": f'def connect_quince():\n    return open_pool("{ADDRESS}")\n'})
    pipeline.chat.replies = ['{"answer": "db.py:2 opens the pool."}']

    found = service.ask("scout", query="open the pool", explain=True)

    assert found.answer == "db.py:2 opens the pool." and "2     return open_pool" in pipeline.chat.prompts[0]
    assert CORE not in repr([found, embedded, pipeline.chat.prompts])
    on_disk = b"".join(file.read_bytes() for file in service.context.home.path.glob("scout/*"))
    assert b"db.py" in on_disk and b"quinc" not in on_disk + pipeline.dump()


@pytest.mark.parametrize(
    ("provider", "model", "url", "used"),
    [
        ("ollama", "words", None, "words"),
        ("ollama", "words", "http://gpu.example", "all-MiniLM-L6-v2"),
        ("ollama", "words:cloud", None, "all-MiniLM-L6-v2"),
        ("openai", "words", None, "all-MiniLM-L6-v2"),
    ],
)
def test_code_is_embedded_only_on_this_machine(provider, model, url, used):
    models = Models(Settings(ollama_url=url), lambda _, name: WordEmbedder(name), None)

    assert models.on_this_machine(replace(WordEmbedder(model).identify(), provider=provider)).model == used


def test_a_damaged_index_is_built_again_and_an_unused_one_goes(service):
    paths(service, "refund")
    [index] = service.context.home.path.glob("scout/*.sqlite")
    index.write_bytes(b"not a database" * 500)
    (unused := index.with_name("other.1.sqlite")).touch()
    os.utime(unused, (0, 0))

    assert paths(service, "refund")[0] == "orders/refunds.py"
    assert not unused.exists()


def test_a_question_about_a_long_file_gets_the_parts_that_bear_on_it(pipeline, service, shop):
    write_files(shop, {"steps.py": MANY + RETRY})
    pipeline.chat.replies = ["I think so.", '{"answer": "At steps.py:602."}']

    found = service.ask("scout", query="how many attempts for an invoice?", file="steps.py")

    assert found.answer == "At steps.py:602." and "The file is long" in found.notices[0]
    assert "602     for attempt in range" in pipeline.chat.prompts[0]
    assert not list(service.context.home.path.glob("scout/*"))


def test_with_no_chat_model_the_hits_come_unexplained_and_a_file_cannot_be_asked(pipeline, service):
    pipeline.models.chat = Models.from_settings(Settings(summarize_model="none")).chat

    found = service.ask("scout", query="refund", explain=True)

    assert (found.hits[0].path, found.answer) == ("orders/refunds.py", "") and "chat model" in found.notices[0]
    with pytest.raises(ModelUnavailableError, match="takes a chat model"):
        service.ask("scout", query="what is it?", file="billing.py")


def test_odd_queries_and_folders(service, tmp_path):
    assert paths(service, '"refund* OR (NEAR')[0] == "orders/refunds.py"
    assert paths(
        service, "refund", folder=str(write_files(tmp_path / "plain", {"é b.py": REFUND, "\x1b[2J.py": REFUND}))
    ) == ["é b.py"]
    assert paths(service, "refund", folder=str(repository(tmp_path / "empty"))) == []
    for fields in ({"query": " "}, {"query": "refund", "folder": os.environ["HOME"]}):
        with pytest.raises(InputError):
            service.ask("scout", **fields)
