"""The service checks memories against their repository."""

import os
import shutil

from tests.support.commits import CART, OTHER, commit
from tests.support.servers import eventually
from tests.support.transcripts import repository


def test_the_service_marks_by_itself_and_a_brief_does_not_wait_for_git(product, tmp_path):
    folder = repository(tmp_path / "shop")
    commit(folder, cart=CART)
    hold, wrapper = tmp_path / "hold", tmp_path / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nwhile [ -e "{hold}" ]; do sleep 0.1; done\nexec "{shutil.which("git")}" "$@"\n')
    wrapper.chmod(0o755)
    product.env["PATH"] = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"
    old = product.json("remember", "Totals are rounded in cart.py.", cwd=folder)["id"]
    (folder / "cart.py").write_text(OTHER)
    new = product.json("remember", "Baskets are classes, see cart.py.", cwd=folder)["id"]
    assert product.json("show", new)["files"] == ["cart.py"]

    hold.touch()
    commit(folder)
    assert "Totals are rounded" in product.run("brief", cwd=folder).stdout
    assert not product.json("search", "totals", cwd=folder)["hits"][0]["marks"]

    hold.unlink()
    eventually(lambda: product.json("show", old)["marks"] == ["cart.py was largely rewritten"])
    assert "(cart.py was largely rewritten) Totals" in product.run("brief", cwd=folder).stdout
    assert not product.json("show", new)["marks"]
