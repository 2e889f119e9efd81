"""What redaction removes from real transcripts, and its time beside that of an earlier commit's rules."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from betterdb.core.decoding import decode_json
from betterdb.core.redaction import secret_spans
from betterdb.core.strings import printable

_CHECKOUT = Path(__file__).parents[2]
_TIMER = """
import json, pkgutil, sys, time
redact, texts = pkgutil.resolve_name(sys.argv[1]), json.load(sys.stdin)
start = time.process_time()
for text in texts:
    redact(text)
print(time.process_time() - start)
"""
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


def seconds(checkout: str | Path, function: str, texts: list[str]) -> float:
    """Return the processor time that a checkout's `module:function` takes over the texts."""
    command = [sys.executable, "-c", _TIMER, function]
    return float(subprocess.check_output(command, input=json.dumps(texts), cwd=checkout, text=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, nargs="+", help="folders of transcripts")
    parser.add_argument("--against", nargs=2, metavar=("CHECKOUT", "MODULE:FUNCTION"), help="earlier rules, to time")
    parser.add_argument("--show", action="store_true", help="print each value that is removed, with what precedes it")
    arguments = parser.parse_args()
    for folder in arguments.transcripts:
        texts = texts_in(folder)
        hits = [(text[a:b], text[max(0, a - 50) : a]) for text in texts for a, b in secret_spans(text)]
        counts, taken = Counter(value for value, _ in hits), seconds(_CHECKOUT, "betterdb.core.redaction:redact", texts)
        millions = sum(map(len, texts)) / 1e6
        print(f"{folder}: {millions:.1f} M characters in {taken:.1f} s; {len(hits)} hits, {len(counts)} distinct")
        if arguments.against:
            checkout, function = arguments.against
            print(f"  {taken / seconds(checkout, function, texts):.2f} times the earlier rules' time")
        for value, before in dict(hits).items() if arguments.show else ():
            print(f"  {counts[value]:3} {before!r} -> {value[:60]!r}")


if __name__ == "__main__":
    main()
