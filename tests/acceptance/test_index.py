"""`betterdb index`."""

import pytest

from tests.support.transcripts import git, repository, write_files

KEY = "AKIA" + "Q3EXAMPLEKEY1234"
FILES = {
    "README.md": f"\n\n# Shop\n\nSells socks. {KEY}\n\n## Refunds\n\nThey take a week.\n```sh\n# no heading\n```\n",
    "docs/adr/001.md": "Cents\n=====\n\nAmounts are integers.\n",
    "tests/test_cart.py": "import cart\n\n\ndef test_an_empty_cart_costs_nothing():\n    pass\n",
    ".github/workflows/ci.yml": "on: push\n",
    "cart.py": "# not a document\n",
    "build/README.md": "Ignored.\n",
    ".gitignore": "build/\n",
}
SOURCES = {"README.md:3", "README.md:7", "docs/adr/001.md:1", "tests/test_cart.py:4", ".github/workflows/ci.yml:1"}


def docs(product, *where, **options):
    return {each["source"]: each for each in product.json("list", "--kind", "doc", *where, **options)["memories"]}


@pytest.mark.parametrize("is_repository", [True, False])
def test_documents_become_pinned_memories_with_file_and_line(shared_product, tmp_path, is_repository):
    shop = write_files(repository(tmp_path / "shop") if is_repository else tmp_path / "shop", FILES)
    (shop / "CONTRIBUTING.md").symlink_to(shop / "build/README.md")

    shared_product.run("index", shop)

    found = docs(shared_product, cwd=shop)
    assert set(found) == SOURCES and all(each["pinned"] and KEY not in each["text"] for each in found.values())
    assert "an empty cart costs nothing" in found["tests/test_cart.py:4"]["text"]


def test_only_changes_are_stored_and_what_was_deleted_or_forgotten_stays_away(shared_product, tmp_path):
    def index(*arguments):
        answer = shared_product.json("index", *arguments, cwd=shop)
        return answer["added"], answer["unchanged"], answer["removed"]

    shop = write_files(repository(tmp_path / "shop"), FILES)
    assert (index(), index(), index("docs")) == ((5, 0, 0), (0, 5, 0), (0, 1, 0))
    before = docs(shared_product, cwd=shop)

    shared_product.run("forget", before[".github/workflows/ci.yml:1"]["id"], "--yes")
    (shop / "docs/adr/001.md").unlink()
    write_files(shop, {"README.md": "Badges\n" + FILES["README.md"]})

    assert index() == (1, 3, 1)
    assert docs(shared_product, cwd=shop)["README.md:8"]["id"] == before["README.md:7"]["id"]


def test_a_url_is_cloned_and_joins_the_project_of_a_later_checkout(shared_product, tmp_path):
    origin = write_files(repository(tmp_path / "socks"), FILES)
    git(origin, "add", ".")
    git(origin, "commit", "-m", "Docs")

    shared_product.run("index", origin.as_uri())

    git(tmp_path, "clone", origin.as_uri(), "mine")
    assert set(docs(shared_product, cwd=tmp_path / "mine")) == SOURCES
    assert "Could not clone" in shared_product.run("index", (tmp_path / "none").as_uri(), status=1).stderr
    assert "not a folder" in shared_product.run("index", "none", status=1).stderr
    assert "AGENTS.md" in shared_product.run("index", "--list-patterns").stdout
