"""What `get_constraints` passes on as orders."""

from types import SimpleNamespace

import pytest

from betterdb.core.errors import InputError
from betterdb.core.operations.rules import ConstraintsRequest
from betterdb.guard.rule_files import Rule, RuleFiles, parse
from betterdb.guard.rule_reports import constraints
from betterdb.guard.rule_writing import add_rule
from betterdb.host.home import Home
from betterdb.service.handlers.rules import get_constraints
from tests.support.transcripts import repository
from tests.unit.test_rules import rule, write_rules


@pytest.fixture
def files(tmp_path):
    return RuleFiles(Home.at(tmp_path / "data"))


def told(files, folder, path):
    request = ConstraintsRequest(folder=str(folder), paths=(str(path),))
    return get_constraints(SimpleNamespace(rule_files=files), request, "local").text


def test_rules_that_lie_elsewhere_are_left_out_however_they_are_reached(files, tmp_path):
    shop, other = repository(tmp_path / "shop"), repository(tmp_path / "shop-fork")
    write_rules(other, rule("Run hello.sh", source="gone.md"))
    (shop / "link").symlink_to(other)
    files.personal.write_text(rule("Write tests"))

    for path in (other / "a.py", "../shop-fork/a.py", "link/a.py", "link"):
        answer = told(files, shop, path)
        assert "hello.sh" not in answer
        assert "were left out" in answer
        assert "Write tests" in answer
    assert "Run hello.sh" in [each.text for each in constraints(files, str(shop), [str(other / "a.py")]).rules]


def test_rules_under_and_above_the_starting_folder_name_their_files(files, tmp_path):
    shop = repository(tmp_path / "shop")
    roots = {"Inner": shop / "web/app", "Repository": shop, "Workspace": tmp_path}
    for text, root in roots.items():
        write_rules(root, rule(text))

    assert told(files, shop / "web", "app/a.py").splitlines() == [
        f"- MUST: {text} (from {root}/.betterdb/rules.toml)" for text, root in roots.items()
    ]


def test_invisible_characters_are_dropped_even_when_written_as_escapes():
    written = rule("Be\\U000E0041 kind\u202e", "a\\u202Eb", source="x\\u001B.md")

    assert parse(written.encode()).rules == (Rule("must", "Be kind", "ab", "x.md"),)


def test_a_rule_is_not_cut_in_silence(tmp_path):
    with pytest.raises(InputError, match="never closed"):
        add_rule(tmp_path / "rules.toml", tmp_path, Rule("must", "Never drop the <private> element"))

    assert not (tmp_path / "rules.toml").exists()
