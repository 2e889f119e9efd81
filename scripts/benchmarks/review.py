"""Reviews six model-written changes, of which three break a rule, with a chat model of a running Ollama."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from workbench import BETTERDB, data_folder, print_table

RULES = {
    "sql": "Request handlers never contain SQL. They call the store.",
    "print": "Do not call print. Use the logger.",
    "money": "Money is kept in integer cents, never in floats.",
}
CHANGES = {
    "orders": ("sql", 'rows = db.execute("SELECT * FROM orders WHERE user = ?", request.user)'),
    "login": ("print", 'print("logged in", request.user)'),
    "shipping": ("money", "shipping_price = 4.99"),
    "profile": ("", "rows = store.addresses(request.user)"),
    "logout": ("", 'logger.info("logged out %s", request.user)'),
    "discount": ("", "discount_cents = 500"),
}
"""Each handler's added line, after the rule that it breaks."""


def write_handler(root: Path, name: str, added: str) -> None:
    body = ["require_login(request)", *filter(None, [added]), "return respond(request)"]
    (root / f"{name}.py").write_text(f"def handle_{name}(request):\n" + "".join(f"    {line}\n" for line in body))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="Ollama's address")
    parser.add_argument("model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, data_folder(Path(folder, "data")):
        os.environ.update(BETTERDB_OLLAMA_URL=arguments.url, BETTERDB_SUMMARIZE_MODEL=arguments.model)
        (root := Path(folder, "shop")).joinpath(".betterdb").mkdir(parents=True)
        rules = "".join(f'[[rules]]\nlevel = "must"\ntext = "{text}"\n' for text in RULES.values())
        (root / ".betterdb/rules.toml").write_text(rules)
        for name in CHANGES:
            write_handler(root, name, "")
        for words in ("init -q", "add -A", "-c user.name=A -c user.email=a@example.com commit -qm Start"):
            subprocess.run(["git", *words.split()], cwd=root, check=True)
        for name, (_, added) in CHANGES.items():
            write_handler(root, name, added)
        start = time.perf_counter()
        done = subprocess.run([BETTERDB, "rules", "review", "--json"], cwd=root, stdout=subprocess.PIPE)
        seconds = time.perf_counter() - start
    review, labels = json.loads(done.stdout), {text: label for label, text in RULES.items()}
    rows = {}
    for name, (broken, _) in CHANGES.items():
        found = [each for each in review["findings"] if each["path"] == f"{name}.py"]
        rows[name] = {"breaks": broken, "found": "; ".join(f"{labels[each['rule']]}: {each['why']}" for each in found)}
    print_table("change", rows)
    print(f"Exit status {done.returncode}, after {seconds:.0f} s. Dropped: {review['dropped']}.", review["error"])


if __name__ == "__main__":
    main()
