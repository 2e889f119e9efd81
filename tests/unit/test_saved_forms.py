"""Files as editors save them and people type them give the same result as clean ones, or an error that says why not."""

import codecs
import time

import pytest

from betterdb.cli.doctor import _ignored_settings
from betterdb.clients.claude_code.memory_files import MEMORY_FORMAT
from betterdb.clients.installers.documents import read_document
from betterdb.core.errors import InputError
from betterdb.core.times import time_of
from betterdb.git.files import list_files
from betterdb.guard import rule_files, rule_writing
from betterdb.host.home import Home

SETTINGS = '// Mine\n{\n  "BETTERDB_TOKEN_BUDGET": 900, // enough\n  "BETTERDB_CONTEXT_FILE": "café.md",\n}\n'
RULES = '[[rules]]\nlevel = "must"\ntext = "Leave the café alone."\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_may_have_comments_which_outlive_a_save(tmp_path, encoding):
    home, linked = Home.at(tmp_path), tmp_path / "dotfiles.json"
    linked.write_text(SETTINGS, encoding=encoding, newline="\r\n")
    home.settings_file.symlink_to(linked)
    assert (home.settings().token_budget, home.settings().context_file) == (900, "café.md")

    home.save_settings({"BETTERDB_TOKEN_BUDGET": 800})

    assert linked.read_text("utf-8") == SETTINGS.replace("900", "800")


def test_doctor_names_the_settings_that_have_no_effect(tmp_path):
    home = Home.at(tmp_path)
    home.save_settings({"betterdb_token_budget": 900})
    assert list(_ignored_settings(home)) == []

    home.save_settings({"BETTERDB_TOKEN_BUGDET": 900, "BETTERDB_OFF": 1})

    [finding] = _ignored_settings(home)
    assert finding.problem.endswith(": BETTERDB_TOKEN_BUGDET, BETTERDB_OFF.")


def test_a_byte_order_mark_does_not_undo_the_first_line_of_a_gitignore(tmp_path):
    (tmp_path / ".gitignore").write_bytes(codecs.BOM_UTF8 + b"private.txt\r\n")
    (tmp_path / "private.txt").touch()

    assert list_files(tmp_path) == [".gitignore"]


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 3)])
def test_toml_in_another_encoding_is_refused_with_its_line_and_the_remedy(tmp_path, encoding, line):
    (file := tmp_path / "config.toml").write_text(RULES, encoding=encoding)

    for read in (lambda: rule_files.parse(file.read_bytes()), lambda: read_document(file)):
        with pytest.raises(InputError, match=f"line {line} is not UTF-8: save the file as UTF-8"):
            read()


def test_an_unknown_level_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match='"must" or "should", not "never"'):
        rule_files.parse(RULES.replace("must", "never").encode())


def test_an_added_rule_gets_the_line_ends_of_its_file(tmp_path):
    (file := tmp_path / "rules.toml").write_text(RULES, encoding="utf-8-sig", newline="\r\n")

    rule_writing.add_rule(file, tmp_path, rule_files.Rule("should", "Be brief."))

    content = file.read_bytes()
    assert (len(rule_files.parse(content).rules), content.count(b"\n")) == (2, content.count(b"\r\n"))


@pytest.mark.parametrize(("name", "code"), [("a.py", "import db\n"), ("a.go", 'import (\n\t"shop/db"\n)\n')])
def test_a_draft_finds_the_imports_of_a_file_saved_on_windows(tmp_path, name, code):
    for folder, text in (("api", code), ("db", "")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert rule_files.parse(rule_writing.draft(tmp_path).read_bytes()).components["api"].depends_on == ("db",)


def test_a_moved_memory_folder_is_found_in_settings_with_comments(tmp_path):
    (tmp_path / "settings.json").write_text(f'{{"autoMemoryDirectory": "{tmp_path}/notes",}} // moved')
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/port.md").touch()

    assert MEMORY_FORMAT.files_in(tmp_path) == [tmp_path / "notes/port.md"]


def test_a_time_is_shown_on_the_users_clock(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        shown = time_of("2026-03-05T20:00:00Z")
    time.tzset()

    assert shown == "2026-03-06 05:00:00"
