"""Listing, reading and handing off conversations, and their place in the brief."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.conversations import ConversationsRequest, HandoffRequest, PageRequest
from betterdb.core.operations.search import ListRequest
from betterdb.core.records import BY_REQUEST
from betterdb.core.strings import count_tokens
from betterdb.git.changed_files import changed_on_main_branch
from betterdb.recall.brief import brief
from betterdb.recall.injection import wrap
from betterdb.service.handlers import conversations, search
from betterdb.upkeep.git_checks import GitChecks
from tests.support.transcripts import append, assistant, git, repository, tool_result, tool_use, user, write_files

BUDGET = 600


class Shop:
    def __init__(self, pipeline, folder):
        self.pipeline, self.folder = pipeline, folder
        parts = {name: getattr(pipeline, name) for name in ("store", "indexes", "searcher")}
        self.context = SimpleNamespace(**parts, settings=SimpleNamespace(token_budget=BUDGET))

    def talk(self, session, day, subject, *more, reply=None, project="shop", file=None, **fields):
        reply = reply or f"Fixed the {subject} page, which now loads its rows once."
        records = [user(f"Repair the slow {subject} page"), *more, assistant(reply)]
        fields |= {"sessionId": session, "timestamp": f"2026-03-{day:02}T12:00:00Z"}
        path = append(self.folder / f"{file or session}.jsonl", [record | fields for record in records])
        self.pipeline.ingest(path, project)
        self.pipeline.extract()
        self.pipeline.indexes.catch_up()

    def listed(self, owner="local", **fields):
        request = ConversationsRequest(folder="/", all_projects=True, **fields)
        return [card.session_id for card in conversations.conversations(self.context, request, owner).conversations]

    def read(self, id, page=1, owner="local"):
        return search.get_memory(self.context, PageRequest(id=id, page=page), owner).text

    def brief(self, branch="main", changed=()):
        return wrap(brief(self.pipeline.store, self.pipeline.visibility("shop"), branch, "", changed))

    def mark(self, session, kind, **state):
        store = self.pipeline.store
        marked = [replace(each, **state) for each in self.pipeline.memories(kind) if each.session_id == session]
        store.transact(lambda transaction: store.memories.update_state(transaction, marked))


@pytest.fixture
def shop(pipeline, tmp_path):
    return Shop(pipeline, tmp_path)


def edit(path):
    return tool_use("Edit", {"file_path": f"/work/shop/{path}", "old_string": "a", "new_string": "b"}, id=path)


def tasks(*texts):
    return tool_use("TodoWrite", {"todos": [{"content": text, "status": "pending"} for text in texts]})


def test_a_conversation_is_listed_for_each_period_in_which_it_was_active(shop):
    shop.talk("long", 2, "cart")
    shop.talk("short", 5, "invoice", project="billing", gitBranch="invoices")
    shop.talk("long", 9, "basket")

    assert shop.listed() == ["long", "short"]
    assert shop.listed(since="2026-03-06") == shop.listed(until="2026-03-03") == shop.listed(limit=1) == ["long"]
    assert shop.listed(since="2026-03-04", until="2026-03-06") == shop.listed(branch="invoices") == ["short"]
    assert shop.listed(query="slow invoice page")[0] == "short"
    assert shop.listed(owner="another") == []
    request = ListRequest(folder="/", all_projects=True, since="2026-03-04", until="2026-03-06")
    assert {hit.session_id for hit in search.list_memories(shop.context, request, "local").memories} == {"short"}


def test_an_agents_report_shortens_every_card_before_it_leaves_one_out(shop):
    for day in range(1, 13):
        shop.talk(f"{day:08}", day, f"number {day}", reply=f"Fixed page {day}, " + "and its many rows, " * 12 + "too.")
    request = ConversationsRequest(folder="/", all_projects=True, since="2026-03-01")

    report = conversations.list_conversations(shop.context, request, "local").text

    assert count_tokens(report) <= BUDGET
    assert all(f"[{day:08}]" in report and f"Fixed page {day}," in report for day in range(1, 13))


def test_pages_hold_a_whole_session_with_its_commands_and_subagents(shop):
    lines = [f"Step {number} of the plan is a long one." for number in range(150)]
    shop.talk(
        "abc-1",
        2,
        "cart",
        tool_use("Bash", {"command": "make reindex", "description": "Index anew"}),
        reply="\n".join(lines),
    )
    shop.talk("abc-1", 3, "helper", file="agent-1", isSidechain=True)
    shop.talk("abc-1", 4, "invoice", file="moved", project="billing")
    shop.talk("abd-2", 5, "login")

    count = int(shop.read("abc").rpartition(" of ")[2].partition(".")[0])
    pages = [shop.read("abc", page) for page in range(1, count + 1)]

    whole = "\n".join(pages)
    assert count > 2 and max(map(count_tokens, pages)) <= BUDGET
    assert all(line in whole for line in lines) and "login" not in whole
    assert (
        whole.index("# Index anew\n$ make reindex")
        < whole.index("[subagent]")
        < whole.index("User: Repair the slow invoice")
    )
    assert shop.listed(query="helper") == ["abc-1"]
    with pytest.raises(InputError, match=f"from 1 to {count}"):
        shop.read("abc", count + 1)
    with pytest.raises(InputError, match=r"ambiguous.*abc-1, abd-2"):
        shop.read("ab")
    for id, owner in (("zzz", "local"), ("", "local"), ("abc-1", "another")):
        with pytest.raises(NotFoundError, match="no memory or conversation"):
            shop.read(id, owner=owner)


def test_a_handoff_holds_each_part_and_stays_within_its_tokens(shop):
    work = [
        *(
            assistant(f"We keep table {number} because " + "its rows are read a lot, " * 9 + "too.")
            for number in range(40)
        ),
        assistant("I tried an index on the name, but it did not help. We use a join because it reads each row once."),
        edit("cart.py"),
        tool_use("Bash", {"command": "pytest"}, id="test"),
        tool_result("Exit code 1\nFAILED tests/test_cart.py::test_total - KeyError: 'total'", "test", is_error=True),
        tasks("Migrate the totals column"),
    ]
    shop.talk("earlier", 1, "login")
    shop.talk("latest", 2, "cart", *work)

    text = conversations.hand_off(shop.context, HandoffRequest(folder="/", project="shop"), "local").text

    parts = (
        "slow cart page",
        "`pytest` failed",
        "because it reads each row",
        "tried an index",
        "cart.py",
        "Migrate the",
    )
    assert [part for part in parts if part not in text] == []
    assert count_tokens(text) <= 1_500 and "login" not in text


def test_the_brief_opens_with_the_work_in_hand_and_gives_the_others_a_line(shop):
    shop.talk("cart-000", 1, "cart", edit("cart.py"))
    shop.talk("mail-000", 2, "mail", gitBranch="mail")
    shop.talk("hidden-0", 3, "hidden")
    shop.talk("login-00", 4, "login", tasks("Zip the logs", "Add a limit", "Mend the form"))
    shop.mark("cart-000", "summary", archived="idle")
    shop.mark("hidden-0", "summary", archived=BY_REQUEST)

    def opening(text):
        return text.partition("- [")[2][:8]

    text = shop.brief()
    assert opening(text) == opening(shop.brief("new-branch")) == "login-00"
    assert opening(shop.brief("mail")) == "mail-000"
    assert opening(shop.brief(changed=["cart.py"])) == "cart-000"
    assert "[cart-000, 3d] Repair the slow cart page → Fixed the cart page" in text and "hidden" not in text
    for each in (text, shop.brief("mail")):
        assert each.index("Zip the logs") < each.index("Add a limit") < each.index("Mend the form")
        assert each.count("Zip the logs") == 1


def test_changed_files_are_asked_for_only_on_a_main_branch(tmp_path, monkeypatch):
    monkeypatch.setattr("betterdb.git.changed_files._TIMEOUT_S", 60)
    folder = write_files(repository(tmp_path / "shop"), {"cart.py": "", "mail.py": ""})
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add pages")
    write_files(folder, {"cart.py": "total = 1", "new.py": ""})

    assert changed_on_main_branch(folder) == ("cart.py", "new.py")
    git(folder, "switch", "-c", "totals")
    assert changed_on_main_branch(folder) == ()


@pytest.mark.parametrize("merge", ["--ff-only", "--no-ff", "--squash"])
def test_a_thread_is_closed_when_its_branch_is_merged_and_no_sooner(shop, pipeline, tmp_path, monkeypatch, merge):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-01T12:00:00Z")
    folder = repository(tmp_path / "shop")
    git(folder, "switch", "-c", "cart")
    shop.talk("cart-000", 2, "cart", tasks("Round the totals"), project=None, cwd=str(folder), gitBranch="cart")
    checks = GitChecks(pipeline.store, tmp_path)

    def is_open():
        checks.check()
        return "Round the totals" in shop.brief()

    assert is_open()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-03T12:00:00Z")
    git(write_files(folder, {"cart.py": "total = round(price)\n"}), "add", ".")
    git(folder, "commit", "-m", "Round")
    assert is_open()
    git(folder, "switch", "main")
    assert is_open()
    git(folder, "merge", merge, "cart", "-m", "Merge")
    git(folder, "commit", "--allow-empty", "-m", "Go on")
    git(folder, "branch", "-D", "cart")
    assert not is_open()
