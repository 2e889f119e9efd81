"""Newer facts win, through the commands and MCP."""

import re

from tests.support.mcp import with_client
from tests.support.product import Product

YARN, PNPM = "We use yarn as the package manager.", "Use pnpm instead of yarn."


def test_a_reversal_holds_at_once_and_after_export_and_import(shared_product, tmp_path):
    old, new = (shared_product.json("remember", text)["id"] for text in (YARN, PNPM))
    hits = shared_product.json("search", "package manager")["hits"]
    assert [(hit["id"], hit["replaced_by"]) for hit in hits] == [(new, None), (old, new)]
    assert f"! replaced by {new}" in shared_product.run("search", "package manager").stdout
    assert "Update that one" in shared_product.run("update", old, "Use npm.", status=1).stderr
    last = shared_product.json("update", new, "Installs are up to the monorepo tool.")["id"]
    again = shared_product.json("remember", YARN)["id"]
    history = shared_product.json("history", old)
    assert [hit["id"] for hit in history["memories"]] == [old, new, last]
    assert {"later": last, "relation": "updates", "earlier": new} in history["links"]

    shared_product.run("export", tmp_path / "all.jsonl")
    other = Product(tmp_path / "other")
    try:
        other.run("import", tmp_path / "all.jsonl")
        assert other.json("history", old) == history
        assert other.json("show", again)["replaced_by"] is None
    finally:
        other.close()


def test_update_memory_corrects_and_closes(shared_product):
    async def scenario(_, call):
        def id_in(text):
            return re.search(r"[0-9a-f]{16}", text)[0]

        old = id_in(await call("store_insight", content="Rotate the keys", category="thread"))
        new = id_in(await call("update_memory", memory_id=old, content="Rotate the certificates"))
        assert f"replaced by {new}" in await call("get_memory", memory_id=old)
        assert re.fullmatch(r"- \[ \] Rotate the certificates .*", await call("list_open_threads"))
        assert re.match("error: .*Nothing was changed", await call("update_memory", memory_id=new))
        assert await call("update_memory", memory_id=new, close=True) == f"Closed {new}."
        assert await call("list_open_threads") == "There are no open threads."

    with_client(shared_product, scenario)
