"""The `export` and `import` commands."""

import itertools
import subprocess
from datetime import UTC, datetime

import pytest

from betterdb.store.database import Database
from tests.support.product import Product
from tests.support.team import Server, join
from tests.support.transcripts import SESSION, append, user, worth_exporting
from tests.support.typescript import typescript_store


@pytest.fixture
def transcript(tmp_path):
    return worth_exporting(tmp_path)


def test_the_commands_carry_a_store_to_an_outside_valkey(product, database, transcript, tmp_path):
    product.run("ingest", transcript, "--project", "shop")
    product.run("remember", "We deploy on Tuesdays", "--project", "shop")
    exported = product.json("export", "all.jsonl")
    product.run("export", "all.md")
    assert "regular file" in product.run("export", ".", status=1).stderr
    assert "Could not write" in product.run("export", "no/such/folder.jsonl", status=1).stderr
    file, page = product.folder / "all.jsonl", (product.folder / "all.md").read_text()
    assert file.stat().st_mode & 0o777 == 0o600
    assert "## shop" in page and "> We deploy on Tuesdays" in page and "> User: Größe проверка" in page

    typescript_store(Database(f"{database.url}?db=1"))
    team = Product(tmp_path / "team", valkey_url=database.url)
    try:
        assert team.json("import", file) == exported
        assert team.json("import", f"{database.url}?db=1")["memories"] == 7
        assert "no memories" in team.run("import", f"{database.url}?db=2", status=1).stderr
        assert "does not start as" in team.run("import", product.folder / "all.md", status=1).stderr
        assert "quokka" in team.texts("quokka", "--project", "shop")[0]
        team.run("forget", "--matching", "quokka", "--yes")
        assert not any("quokka" in text for text in team.texts("quokka", "--project", "shop"))
    finally:
        team.close()


def test_a_restore_brings_switches_rules_and_a_members_records_from_the_server(product, tmp_path, request):
    server, restored = Server(tmp_path / "server"), Product(tmp_path / "restored")
    server.start()
    request.addfinalizer(server.close)
    request.addfinalizer(restored.close)
    remote = ["git", "remote", "add", "origin", "https://git.invalid/acme/shop"]
    for command, folder in itertools.product((["git", "init", "-q"], remote), (product.folder, restored.folder)):
        subprocess.run(command, cwd=folder, check=True)
    product.run("pause")
    said_at = datetime.now(UTC).isoformat()
    paused = append(tmp_path / "paused.jsonl", [user("The numbat is a secret") | {"timestamp": said_at}])
    product.run("resume")
    product.run("off", "--path", "diary")
    product.home.path.joinpath("rules.toml").write_text('[[rules]]\nlevel = "must"\ntext = "Amounts are cents"\n')
    join(product, server, server.token("ada", "shop"))
    product.run("ingest", append(tmp_path / f"{SESSION}.jsonl", [user("Plan the quokka merger")]), "--project", ".")
    id = product.json("remember", "We deploy on Tuesdays")["id"]
    server.caller("bo", "shop").call("remember", text="Bo's own note", project="shop")
    file, notes = product.folder / "all.jsonl", product.folder / "NOTES.md"
    notes.write_text("My notes")
    (product.folder / "link").symlink_to(notes)

    assert "--force" in product.run("export", "link", status=1).stderr and notes.read_text() == "My notes"
    product.run("export", file)
    assert "neither has nor forgot" in restored.run("export", file, status=1).stderr
    assert "off for: pattern" in restored.run("import", file).stderr
    restored.run("ingest", paused, "--project", ".")

    assert restored.texts("tuesdays")[0] == "We deploy on Tuesdays" and "quokka" in restored.texts("quokka")[0]
    assert not restored.files_holding("numbat") and "Bo's" not in file.read_text()
    assert "Amounts are cents" in restored.home.path.joinpath("rules.toml").read_text()

    product.run("forget", id, "--yes")
    product.run("export", file)
    kept = restored.run("import", file)
    assert "Tuesdays" in kept.stderr and "Nothing was removed" in kept.stdout
    assert restored.json("import", file, "--yes")["removed_memories"] == 1

    pid = restored.ask("status")["pids"]["service"]
    elsewhere = {"BETTERDB_VALKEY_URL": f"unix://{tmp_path}/none"}
    assert "another store" in restored.run("remember", "Misplaced", env=elsewhere, status=1).stderr
    assert "another store" in restored.run("status", env=elsewhere).stderr
    restored.run("list", env={"BETTERDB_SUMMARIZE_MODEL": "none"})
    assert restored.json("status")["pids"]["service"] != pid

    server.process.terminate()
    server.process.wait()
    assert "Nothing was exported" in product.run("export", "later.jsonl", status=1).stderr
    assert not (product.folder / "later.jsonl").exists()
