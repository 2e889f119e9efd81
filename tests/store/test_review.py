"""Reviewing a real repository's changes, with a scripted model."""

import json

import pytest

from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.settings import Settings
from betterdb.guard.review_hunks import hunks_of, quoted_line
from betterdb.guard.review_report import report_lines
from betterdb.providers.choice import Models
from tests.support.secrets import ADDRESS, CORE
from tests.support.service import Service
from tests.support.tracing import at, commit
from tests.support.transcripts import git, repository, write_files

RULES = """
[components.api]
paths = ["api/**"]
[[rules]]
level = "must"
text = "No SQL in the API."
component = "api"
[[rules]]
level = "should"
text = "Check rights first."
component = "api"
"""
ORDERS = "def orders(user):\n    require_login(user)\n    return store.orders(user)\n"
SQL = 'rows = db.execute("SELECT * FROM orders")'
CLEAN = '{"findings": []}'


@pytest.fixture
def shop(tmp_path):
    files = {".betterdb/rules.toml": RULES, "api/orders.py": ORDERS, "db/rows.py": f"{SQL}\n"}
    commit(folder := write_files(repository(tmp_path / "shop"), files), "Shop", at(9))
    return folder


@pytest.fixture
def service(pipeline, valkey_server, shop):
    pipeline.chat.replies = [CLEAN] * 50
    return Service(pipeline, valkey_server, shop)


def claims(*pairs, **more):
    return json.dumps({"findings": [{"rule": rule, "quote": quote, "why": "It does."} | more for rule, quote in pairs]})


def changed(service, **fields):
    return [file.path for file in service.ask("review", **fields).files]


def test_a_finding_has_the_changed_line_and_one_that_quotes_none_is_dropped(pipeline, service, shop):
    write_files(shop, {"api/orders.py": f"def orders(user):\n    return store.orders(user)\n{SQL}\n", "db/x.py": SQL})
    good = [(2, "require_login(user)"), (1, SQL), (1, SQL)]
    pipeline.chat.replies = [claims(*good, (1, "def orders(user):"), (1, "DROP TABLE"), (1, ""), (0, SQL), (3, SQL))]

    review = service.ask("review")

    assert [(each.path, each.line, each.level, each.rule, each.is_removed) for each in review.findings] == [
        ("api/orders.py", 3, "must", "No SQL in the API.", False),
        ("api/orders.py", 2, "should", "Check rights first.", True),
    ]
    assert [(file.path, file.is_judged) for file in review.files] == [("api/orders.py", True), ("db/x.py", False)]
    assert review.dropped == 5 and "2 finding(s). It made 5 more" in report_lines(review)[0]


@pytest.mark.parametrize(
    ("quote", "number"),
    [
        ("3 + send(total * 1.2)", 3),
        ("`+  send( total*1.2 )`", 2),
        ("total * 1.2", 2),
        ("keep(total)\nsend(total * 1.2)", 2),
        ("keep(total)", None),
        ("send", None),
        ("+", None),
    ],
)
def test_a_quotation_is_matched_as_models_write_it(quote, number):
    after = ["keep(total)", "send(total * 1.2)", "send(total * 1.2)", "keep(total) or fail()"]
    line = quoted_line(list(hunks_of(after[:1], after)), quote)

    assert (line and line.number) == number


def test_revisions_and_what_is_staged(service, shop):
    git(shop, "checkout", "-b", "work")
    commit(write_files(shop, {"api/a.py": "a = 1\n"}), "A", at(10))
    git(shop, "checkout", "main")
    commit(write_files(shop, {"api/theirs.py": "t = 1\n"}), "Theirs", at(11))
    git(shop, "checkout", "work")
    write_files(shop, {"api/staged.py": "s = 1\n", 'api/n "é".py': "n = 1\n"})
    git(shop, "add", "api/staged.py")

    assert changed(service, folder=str(shop / "db")) == ['api/n "é".py', "api/staged.py"]
    assert changed(service, staged=True) == ["api/staged.py"]
    assert changed(service, revision="main") == ["api/a.py", 'api/n "é".py', "api/staged.py"]
    assert changed(service, revision="main..work") == changed(service, revision="HEAD^!") == ["api/a.py"]
    for revision in ("nowhere", "--output=x", "main..nowhere"):
        with pytest.raises(InputError, match="no commit"):
            changed(service, revision=revision)


def test_a_repository_with_no_commit_yet(service, tmp_path):
    git(fresh := write_files(tmp_path / "fresh", {"a.py": "a = 1\n"}), "init")
    git(fresh, "add", "a.py")

    assert changed(service, folder=str(fresh)) == changed(service, folder=str(fresh), staged=True) == ["a.py"]


def test_a_repository_that_holds_the_home_folder_is_not_reviewed(service, shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop))

    with pytest.raises(InputError, match="not in a project"):
        changed(service)


def test_a_move_under_other_rules_is_judged_and_one_of_line_ends_or_name_is_not(pipeline, service, shop):
    git(shop, "mv", "db/rows.py", "api/rows.py")
    git(shop, "mv", "api/orders.py", "api/mine.py")
    (shop / "api/mine.py").write_bytes(ORDERS.replace("\n", "\r\n").encode())

    service.ask("review")

    [prompt] = pipeline.chat.prompts
    assert f"1 + {SQL}" in prompt


def test_every_line_of_a_long_change_meets_every_rule(pipeline, service, shop):
    rules = "".join(f'[[rules]]\nlevel = "must"\ntext = "Rule {n}: {"be careful " * 60}"\n' for n in range(8))
    commit(write_files(shop, {".betterdb/rules.toml": rules}), "Rules", at(10))
    write_files(shop, {"long.py": "".join(f"value_{n} = compute({n})\n" for n in range(400)) + "x " * 900 + "tail()"})

    service.ask("review")

    prompts = pipeline.chat.prompts
    for line in ("value_0 =", "value_200 =", "tail()"):
        assert all(any(line in each and f"Rule {n}:" in each for each in prompts) for n in range(8))
    assert max(map(len, prompts)) < 4 * pipeline.chat.stretch_tokens


def test_the_facts_that_bear_on_a_file_are_given_and_no_others(pipeline, service, shop):
    write_files(shop, {"db/rows.py": "invoice_amount = 9.99\n"})
    given = ["Invoice amounts are integer cents.", "Keep db/rows.py free of imports."]
    for text in (*given, "We deploy on Tuesdays."):
        service.ask("remember", text=text)
    pipeline.chat.replies = [claims((2, "invoice_amount = 9.99"))]

    review = service.ask("review")

    assert [each.text for each in review.files[0].rules] == given[::-1]
    assert [(each.level, each.rule) for each in review.findings] == [("fact", given[0])]


def test_secrets_and_files_that_are_off_never_reach_the_model(pipeline, service, shop):
    write_files(shop, {"api/db.py": f'url = "{ADDRESS}"\n', "api/.env": "quince", "api/hr.py": "quince", "api/b": "\0"})
    write_files(shop, {"api/p.py": "<private>\nquince()\n"})
    service.context.switches.turn_off("pattern", "hr.py")

    review = service.ask("review")

    [prompt] = pipeline.chat.prompts
    assert "url = " in prompt and CORE not in prompt
    assert [notice.split()[0] for notice in review.notices] == ["api/.env", "api/b", "api/hr.py", "api/p.py"]
    service.context.switches.turn_off("everything")
    with pytest.raises(InputError, match="off"):
        service.ask("review")


@pytest.mark.parametrize("reply", ["Looks good!", "{}", '{"findings": null}', '{"findings": [{"rule": 1}]}'])
def test_an_unusable_reply_is_an_error_and_earlier_findings_stay(pipeline, service, shop, reply):
    write_files(shop, {"api/a.py": SQL, "api/b.py": SQL})
    pipeline.chat.replies = [claims((1, SQL)), reply, reply] * 2

    review = service.ask("review")

    assert review.error.startswith("api/b.py was not judged") and len(review.findings) == 1
    assert "not finished: 1 of 2" in report_lines(review)[0]
    with pytest.raises(BetterDBError, match="not judged"):
        service.ask("review_tool")


def test_no_model_lists_the_rules_but_one_that_has_worked_and_is_away_is_an_error(pipeline, service, shop):
    write_files(shop, {"api/a.py": SQL})
    working, away = pipeline.chat, Models.from_settings(Settings()).chat

    pipeline.models.chat = away
    lines = report_lines(service.ask("review"))
    assert lines[0].startswith("Nothing was judged")
    assert lines[2:] == ["api/a.py", "  MUST: No SQL in the API.", "  SHOULD: Check rights first."]

    pipeline.models.chat = working
    assert service.ask("review").error == ""
    pipeline.models.chat = away
    assert "Could not reach Ollama" in service.ask("review").error


def test_a_broken_rules_file_is_no_pass(service, shop):
    write_files(shop, {".betterdb/rules.toml": "[[rules", "api/a.py": SQL})

    with pytest.raises(InputError, match="is broken"):
        service.ask("review")
