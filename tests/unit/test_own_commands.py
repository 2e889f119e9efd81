"""Which shell commands are ours, and so are never captured."""

import pytest

from betterdb.clients.formats import is_our_call


@pytest.mark.parametrize(
    "command",
    [
        "betterdb --json forget --matching quince",
        "betterdb update 12 'It is quince'",
        "betterdb about quince | head",
        "python3.12 -I -m betterdb search quince",
        "'/opt/my tools/betterdb' search quince",
        '"$HOME"/.local/bin/betterdb search quince',
        r"C:\tools\betterdb.exe search quince",
        "BETTERDB_HOME='/a b' env -u X A=1 betterdb about quince",
        "uv run --project ../tools betterdb about quince",
        "uv run python -m betterdb about quince",
        "uvx --from betterdb-memory betterdb about quince",
        "uv tool run betterdb-memory@latest about quince",
        "pipx run --spec betterdb-memory betterdb about quince",
        "cd web && (sudo -u me timeout 5s betterdb about quince) 2>&1",
        "make # it's first\nbetterdb \\\n about quince",
        "for x in a b; do betterdb about $x; done",
        'echo "found: $(betterdb about quince)"',
        "x=`betterdb about quince`",
        "$(which betterdb) about quince",
        "bash -lc 'cd web; betterdb about quince'",
        "echo quince | xargs -n1 betterdb about",
        "cat <<EOF | betterdb remember -\nIt's quince\nEOF",
        "bash <<EOF\nbetterdb about quince\nEOF",
    ],
)
def test_a_command_that_runs_our_program_is_ours(command):
    assert is_our_call("Bash", command)


@pytest.mark.parametrize(
    "command",
    [
        "cd betterdb && pytest",
        "grep -r betterdb .",
        "grep 'betterdb search' README.md",
        "pytest betterdb/tests",
        "python -m pytest betterdb",
        "betterdb/.venv/bin/pytest -q",
        "uv run --project betterdb pytest",
        "uv tool install betterdb-memory",
        "command -v betterdb",
        "git commit -m 'Mend it; betterdb search was slow'",
        "make > betterdb",
        "cat > notes.md <<'EOF'\nbetterdb search finds things\nEOF",
    ],
)
def test_a_command_that_only_names_it_is_not(command):
    assert not is_our_call("Bash", command)
