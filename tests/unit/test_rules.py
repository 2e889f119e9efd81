"""The rules map: what a path resolves to, and how the map says that it is wrong."""

import os

import pytest

from betterdb.core.errors import InputError
from betterdb.git import locations
from betterdb.guard.rule_files import Rule, RuleFiles, parse
from betterdb.guard.rule_reports import check, constraints
from betterdb.guard.rule_writing import add_rule, draft
from betterdb.host.home import Home
from tests.support.transcripts import git, repository, write_files

COMPONENTS = """
[components.web]
paths = ["src/web/**"]
depends_on = ["api"]
[components.api]
paths = ["src/api/**"]
depends_on = ["db"]
[components.db]
paths = ["src/db/**"]
"""
CODE = {"src/web/page.py": "", "src/api/orders.py": "", "src/db/tables.py": ""}


def rule(text, component="", level="must", source=""):
    return f'[[rules]]\nlevel = "{level}"\ntext = "{text}"\ncomponent = "{component}"\nsource = "{source}"\n'


def write_rules(folder, *parts):
    write_files(folder, {".betterdb/rules.toml": "".join(parts)})


def texts(files, folder, *paths):
    return [each.text for each in constraints(files, str(folder), paths).rules]


@pytest.fixture
def files(tmp_path):
    return RuleFiles(Home.at(tmp_path / "data"))


@pytest.fixture
def shop(tmp_path):
    return write_files(repository(tmp_path / "work/shop"), CODE)


def test_a_path_gets_the_rules_of_its_components_and_of_one_hop_of_dependencies(files, shop):
    write_rules(
        shop, COMPONENTS, rule("all"), rule("soft", "web", "should"), *(rule(n, n) for n in ("db", "api", "web"))
    )

    assert texts(files, shop, "src/web/new/deep.py") == ["web", "api", "all", "soft"]
    assert texts(files, shop / "src", "db/tables.py", str(shop / "src/db")) == ["db", "all"]
    assert texts(files, shop, "../elsewhere.py") == []
    assert "No component claims notes.txt" in constraints(files, str(shop), ["notes.txt"]).problems[0]


def test_a_workspace_cascades_into_its_projects_and_their_worktrees_and_personal_rules_into_all(files, shop, tmp_path):
    write_rules(shop.parent, '[components.shop]\npaths = ["shop/**"]\n', rule("workspace"), rule("for shop", "shop"))
    write_rules(shop, rule("own"))
    files.personal.write_text(rule("personal"))
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Rules")
    git(shop, "worktree", "add", tmp_path / "fix")

    assert texts(files, shop, "a.py") == texts(files, tmp_path / "fix", "a.py")
    assert texts(files, shop, "a.py") == ["own", "for shop", "workspace", "personal"]
    assert texts(files, repository(shop.parent / "blog"), "a.py") == ["workspace", "personal"]
    assert texts(files, repository(tmp_path / "other"), "a.py") == ["personal"]


def test_declared_subprojects_are_projects_of_their_own_even_while_a_rule_is_broken(shop):
    write_rules(shop, 'subprojects = ["src/*"]\n[[rules]]\ntext = "unfinished')

    web, api, whole = (locations.locate(str(shop / path)) for path in ("src/web", "src/api", "src"))

    assert (web.name, api.name, whole.name) == ("web", "api", "shop")
    assert len({web.clone, api.clone, whole.clone}) == 3


@pytest.mark.parametrize("damage", ["[[rules]\n", '[[rules]]\nlevel = "must"\ntext = "x"\ncomponet = "db"\n', "\udcff"])
def test_a_broken_file_serves_its_last_good_version_with_its_age_even_after_a_restart(files, shop, tmp_path, damage):
    write_rules(shop, rule("good"))
    file = shop / ".betterdb/rules.toml"
    os.utime(file, (0, file.stat().st_mtime - 3 * 86_400 - 60))
    texts(files, shop, "a.py")
    file.write_bytes(damage.encode(errors="surrogateescape"))

    answer = constraints(RuleFiles(Home.at(tmp_path / "data")), str(shop), ["a.py"])

    assert [(each.text, each.stale) for each in answer.rules] == [("good", True)]
    assert "stale, 3 days old" in answer.problems[0]
    file.unlink()
    assert texts(files, shop, "a.py") == []


def test_check_names_each_way_in_which_the_map_is_wrong(files, shop):
    write_rules(shop, COMPONENTS, rule("fine", "db"))
    assert (check(files, shop).problems, check(files, shop).unclaimed) == ([], [])

    write_files(shop, {"tools/a/b.py": "", "tools/c.py": "", "build/x.py": "", ".gitignore": "build/"})
    gone = '[components.old]\npaths = ["old/**"]\ndepends_on = ["cache"]\n'
    write_rules(shop, COMPONENTS, gone, rule("lost", "old"), rule("typo", "dv"), rule("cited", source="no.md"))
    answer = check(files, shop)

    expected = ["old/** of the component old matches nothing", "cache, which is not", '"lost" can never', '"typo" can']
    assert all(words in problem for words, problem in zip([*expected, "not exist"], answer.problems, strict=True))
    assert answer.unclaimed == ["tools/"]


def test_a_source_that_changed_after_its_rule_is_named_until_that_rule_is_touched(files, shop):
    def commit(changes):
        git(write_files(shop, changes), "add", ".")
        git(shop, "commit", "-m", "Change")

    first = rule("Cents only", source="money.md")
    commit({"money.md": "Cents.", ".betterdb/rules.toml": first})
    os.utime(shop / "money.md", (0, 2**31))  # as a checkout may leave it
    assert check(files, shop).problems == []

    commit({"money.md": "Decimals."})
    commit({".betterdb/rules.toml": first + "\n" + rule("Another")})
    assert "money.md changed after" in check(files, shop).problems[0]

    commit({".betterdb/rules.toml": first + "# reviewed\n\n" + rule("Another")})
    assert check(files, shop).problems == []


def test_a_draft_has_the_main_folders_and_their_imports_and_takes_rules(files, shop):
    write_files(shop, {"src/api/orders.py": "from db.tables import Order", "my docs/a.md": ""})
    file = draft(shop)
    added = Rule("must", 'Quote "x" \\ and 誤差 🙂.', "db")

    assert (add_rule(file, shop, added), add_rule(file, shop, added)) == (True, False)
    drafted = parse(file.read_bytes())
    assert {name: each.depends_on for name, each in drafted.components.items()} == {
        "my docs": (),
        "api": ("db",),
        "db": (),
        "web": (),
    }
    assert drafted.rules == (added,) and check(files, shop).problems == []
    for refused in (lambda: draft(shop), lambda: add_rule(file, shop, Rule("must", "x", "nope"))):
        with pytest.raises(InputError):
            refused()
    assert parse(file.read_bytes()) == drafted
