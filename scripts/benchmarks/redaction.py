"""What redaction removes from real transcripts, and its time beside that of an earlier commit's rules."""

import argparse
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from betterdb.core.decoding import decode_json
from betterdb.core.redaction import redact, secret_spans
from betterdb.core.strings import printable

_LONGEST = 20_000
_NOT_TEXT = ("signature", "data", "base64", "encrypted_content")


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [part for name, part in value.items() if name not in _NOT_TEXT]
    if isinstance(value, list):
        for part in value:
            yield from strings_in(part)
    elif isinstance(value, str) and " " in value:
        yield printable(value[:_LONGEST])


def texts_in(folder: Path) -> list[str]:
    """Return each distinct string with a space: talk and commands, and also the tools' output, which is not stored."""
    records = [decode_json(file.read_bytes()) for file in sorted(folder.rglob("*.json"))]
    records += (
        decode_json(line) for file in sorted(folder.rglob("*.jsonl")) for line in file.read_bytes().splitlines()
    )
    return list(dict.fromkeys(strings_in(records)))


def earlier_rules(revision_and_path: str) -> Callable[[str], str]:
    """Load `redact` from a commit where it is one file."""
    source = subprocess.run(["git", "show", revision_and_path], capture_output=True, text=True, check=True).stdout
    names: dict[str, Any] = {}
    exec(source, names)
    earlier: Callable[[str], str] = names["redact"]
    return earlier


def seconds(rules: Callable[[str], str], texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        rules(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, nargs="+", help="folders of transcripts")
    parser.add_argument("--against", metavar="REVISION:PATH", help="an earlier redaction.py, to compare the time with")
    parser.add_argument("--show", action="store_true", help="print each value that is removed, with what precedes it")
    arguments = parser.parse_args()
    for folder in arguments.transcripts:
        texts = texts_in(folder)
        hits = [(text[a:b], text[max(0, a - 50) : a]) for text in texts for a, b in secret_spans(text)]
        counts, taken = Counter(value for value, _ in hits), seconds(redact, texts)
        millions = sum(map(len, texts)) / 1e6
        print(f"{folder}: {millions:.1f} M characters in {taken:.1f} s; {len(hits)} hits, {len(counts)} distinct")
        if arguments.against:
            print(f"  {taken / seconds(earlier_rules(arguments.against), texts):.2f} times the earlier rules' time")
        for value, before in dict(hits).items() if arguments.show else ():
            print(f"  {counts[value]:3} {before!r} -> {value[:60]!r}")


if __name__ == "__main__":
    main()
