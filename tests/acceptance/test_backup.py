"""The `export` and `import` commands."""

import pytest

from betterdb.store.database import Database
from tests.support.product import Product
from tests.support.transcripts import SESSION, append, assistant, tool_use, user
from tests.support.typescript import typescript_store


@pytest.fixture
def transcript(tmp_path):
    records = [
        user("Move invoices to integer cents, for the quokka merger"),
        tool_use("Edit", {"file_path": "/work/shop/money.py"}),
        assistant("Done."),
        user("Größe проверка 誤差 " + "filler " * 600 + "wombat"),
    ]
    return append(tmp_path / f"{SESSION}.jsonl", records)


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
        assert "Valkey server's own files" in team.run("forget", "--matching", "quokka", "--yes").stderr
    finally:
        team.close()
