import pytest

from betterdb.core.operations.hooks import ContextItem
from betterdb.service.hooks.already_loaded import without_loaded


def comes(folder, statement, client="codex", loaded_by=""):
    item = ContextItem("id", statement, "why", statement=statement, loaded_by=loaded_by)
    return bool(without_loaded([item], client, str(folder)))


@pytest.mark.parametrize(
    ("instructions", "statement"),
    [
        ("# Tools\n- Use **pnpm**, not `npm`.", "Always use pnpm instead of npm in this repo."),
        ("Run the linter\nbefore each commit. Keep it short.", "Run the linter before each commit"),
        ("- Don't force-push to main", "Never force-push to main, because it breaks the mirrors."),
        ("## Never\n- Edit generated files", "Do not edit generated files."),
        ("- Money: store amounts as integer cents", "Store amounts as integer cents."),
    ],
)
def test_what_the_instructions_say_is_left_out(tmp_path, instructions, statement):
    (tmp_path / "AGENTS.md").write_text(instructions, encoding="utf-16", newline="\r\n")
    assert not comes(tmp_path, statement)


@pytest.mark.parametrize(
    ("instructions", "statement"),
    [
        ("Use npm, not pnpm.", "Use pnpm, not npm."),
        ("Never squash commits.", "Squash commits."),
        ("Squash commits.", "Don't squash commits."),
        ("Avoid:\n- squash commits", "Squash commits."),
        ("The shop listens on port 8080.", "The shop listens on port 9090."),
        ("Migrate before deploying.", "Migrate after deploying."),
        ("Migrate before deploying.", "Deploy before migrating."),
        ("The gateway calls billing.", "Billing calls the gateway."),
        ("Commit with git commit -s.", "Commit with git commit -m."),
        ("~~Squash commits.~~\n\n<!-- Squash commits. -->\n## Deprecated\n- Squash commits.", "Squash commits."),
        ("Squash commits, except for releases.", "Squash commits."),
        ("Squash commits.", "Squash commits. Sign them too."),
    ],
)
def test_what_differs_from_the_instructions_comes(tmp_path, instructions, statement):
    (tmp_path / "CLAUDE.md").write_text(instructions)
    assert comes(tmp_path, statement)


def test_the_top_of_the_repository_counts_and_an_edit_shows(tmp_path):
    for name in (".git", "web"):
        (tmp_path / name).mkdir()
    (tmp_path / "CLAUDE.md").write_text("Squash commits.")
    assert not comes(tmp_path / "web", "Squash commits.")
    (tmp_path / "CLAUDE.md").write_text("Rebase all commits.")
    assert comes(tmp_path / "web", "Squash commits.")


def test_a_fact_comes_to_all_but_the_client_that_loads_it(tmp_path):
    assert not comes(tmp_path, "Squash commits.", "codex", "codex")
    assert comes(tmp_path, "Squash commits.", "gemini", "codex")
    assert comes(tmp_path, "Squash commits.", "", "")
