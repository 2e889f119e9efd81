"""Source files, and commits of them."""

from tests.support.transcripts import git

CART = "def add_item(cart, item):\n" + "".join(f"    step_{n}(cart, item)\n" for n in range(12))
OTHER = "".join(f"class Basket{n}: pass\n" for n in range(12))


def commit(folder, **files):
    """None deletes a file."""
    for name, text in files.items():
        path = folder / f"{name}.py"
        path.unlink() if text is None else path.write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Work")
