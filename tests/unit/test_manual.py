"""The manual and the help agree with the product."""

import re
import subprocess
import sys
from pathlib import Path

import msgspec

from betterdb.cli.completion import all_parsers
from betterdb.cli.main import build_parser
from betterdb.core.settings import Settings

ROOT = Path(__file__).parents[2]


def test_every_command_has_an_example():
    for command in all_parsers(build_parser()):
        assert "example:\n  betterdb " in command.format_help(), command.prog


def test_the_command_reference_is_current():
    written = subprocess.run([sys.executable, ROOT / "scripts/reference.py"], capture_output=True, check=True).stdout

    assert written == (ROOT / "docs/commands.md").read_bytes(), "run scripts/reference.py > docs/commands.md"


def test_every_setting_is_in_the_manual_and_the_example_file():
    names = {field.encode_name for field in msgspec.structs.fields(Settings)} | {"BETTERDB_HOME", "BETTERDB_OFF"}

    for file in ("docs/configuration.md", ".env.example"):
        assert set(re.findall(r"BETTERDB_[A-Z_]+", (ROOT / file).read_text())) == names, file


def test_links_between_pages_lead_somewhere_and_the_readme_lists_every_page():
    pages = list(ROOT.glob("docs/*.md"))
    for page in (ROOT / "README.md", *pages):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
    assert [page.name for page in pages if f"docs/{page.name}" not in (ROOT / "README.md").read_text()] == []
