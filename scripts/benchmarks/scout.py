"""How often `scout` has the right file in its top five, beside ripgrep and BM25, and what a search costs.

CLONES holds a clone of each repository that the questions name, as OWNER/NAME. They are copied, not changed.
"""

import argparse
import contextlib
import json
import re
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from workbench import betterdb, data_folder, interleaved, print_table

from betterdb.core.english import FUNCTION_WORDS
from betterdb.scout.index import CodeIndex
from betterdb.scout.ranking import rank

TOP = 5
TIMED = 15


def ripgrep(root: Path, question: str) -> list[str]:
    """Rank files by how many of the question's words they hold, and then by their matching lines."""
    words, lines = Counter[str](), Counter[str]()
    for word in sorted(set(re.findall(r"\w+", question.lower())) - FUNCTION_WORDS):
        counts = subprocess.run(["rg", "-icF", word, "."], cwd=root, capture_output=True, text=True).stdout
        for path, _, count in sorted(row.removeprefix("./").rpartition(":") for row in counts.splitlines()):
            words[path] += 1
            lines[path] += int(count)
    return sorted(words, key=lambda path: (-words[path], -lines[path]))


def rankings(root: Path, index: CodeIndex, question: str) -> dict[str, list[str]]:
    places, (by_chunk, by_file) = index.places(), index.keyword_scores(question)
    answer = json.loads(betterdb("scout", question, "--json"))
    if answer["notices"]:
        raise SystemExit(f"The search was degraded: {answer['notices']}")
    return {
        "ripgrep": ripgrep(root, question),
        "BM25 alone": [each.path for each in sorted(places, key=lambda each: -by_chunk.get(each.id, 0))],
        "scout, before it has vectors": [each.path for each in rank(question, places, by_chunk, by_file, {})],
        "scout": [hit["path"] for hit in answer["hits"]],
    }


def seconds(*arguments: str) -> str:
    start = time.perf_counter()
    betterdb(*arguments)
    return f"{time.perf_counter() - start:.1f} s"


def search_costs(root: Path, questions: list[dict]) -> dict[str, object]:
    files = {each["question"]: root / each["files"][0] for each in questions[:TIMED]}

    def after_a_change(question: str) -> None:
        files[question].write_text(f"{files[question].read_text()}\nchanged_at = {time.time_ns()}\n")
        betterdb("scout", question)

    actions = {"a search": lambda question: betterdb("scout", question), "after a one-file change": after_a_change}
    ms = interleaved(actions, list(files))
    ratio = ms["after a one-file change"] / ms["a search"]
    return {name: f"{each:.0f} ms" for name, each in ms.items()} | {"ratio": f"{ratio:.2f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, metavar="CLONES")
    parser.add_argument("--questions", type=Path, default=Path(__file__).with_name("questions") / "scout.jsonl")
    arguments = parser.parse_args()
    by_repository = defaultdict(list)
    for each in map(json.loads, arguments.questions.read_text().splitlines()):
        by_repository[each["repository"], each["commit"]].append(each)

    right: defaultdict[str, Counter[str]] = defaultdict(Counter)
    costs = {}
    for (name, commit), questions in by_repository.items():
        clone = (arguments.clones / name).resolve()
        with tempfile.TemporaryDirectory() as folder, data_folder(Path(folder, "data")) as home:
            root = Path(folder, "repository")
            subprocess.run(["git", "clone", "-q", "--no-checkout", clone, root], check=True)
            subprocess.run(["git", "checkout", "-q", "--detach", commit], cwd=root, check=True)
            with contextlib.chdir(root):
                betterdb("start")
                first = {
                    "first answer": seconds("scout", "start"),
                    "then all vectors": seconds("scout", "start", "--wait"),
                }
                [file] = home.path.glob("scout/*.sqlite")
                with contextlib.closing(CodeIndex(file)) as index:
                    size = {"vectors": len(index.places()), "index": f"{file.stat().st_size / 2**20:.1f} MB"}
                    for each in questions:
                        for method, paths in rankings(root, index, each["question"]).items():
                            top = list(dict.fromkeys(paths))[:TOP]
                            is_found = not set(top).isdisjoint(each["files"])
                            right[method].update({name: is_found, "all": is_found, "first": top[0] in each["files"]})
                            if method == "scout" and not is_found:
                                print(f"Missed: {each['question']} {top}")
                costs[name] = size | first | search_costs(root, questions)
    print_table(f"right file in the top {TOP}, of {sum(map(len, by_repository.values()))}", right)
    print_table("cost", costs)


if __name__ == "__main__":
    main()
