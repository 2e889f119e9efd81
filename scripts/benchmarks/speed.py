"""Ingest and `betterdb search` as whole commands, beside the bare embedder, MemPalace and another checkout."""

import argparse
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checkouts import THIS, Checkout, checked_out
from peer import MemPalace
from workbench import CachedEmbedder, data_folder, in_process, ingest, interleaved, print_table

from betterdb.core.kinds import KINDS
from betterdb.core.records import Visibility
from betterdb.providers.builtin import BuiltinEmbedder

QUERIES = 11
SETTLE_S = 3


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def ingesting(ours: Checkout, transcripts: Path, work: Path) -> tuple[float, float, float]:
    """Return the seconds until the corpus is searchable, and embedded, and those that the bare embedder takes."""
    with data_folder(work / "speed-texts") as home, in_process(home) as context:
        ingest(context, transcripts, CachedEmbedder(work))
        texts = [each.embedded_text for each in context.store.memories.newest(Visibility(project=None), KINDS, 10**6)]
    embedder = BuiltinEmbedder()
    embedder.identify()
    with ThreadPoolExecutor(1) as beside:  # at the same time, so that a busy machine slows both alike
        bare = beside.submit(seconds, lambda: embedder.embed(texts))
        searchable_s = seconds(lambda: ours.run("ingest", str(transcripts)))
        return (
            searchable_s,
            searchable_s + seconds(lambda: ours.run("ingest", str(transcripts), "--wait")),
            bare.result(),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of Claude Code transcripts")
    parser.add_argument("questions", type=Path, help="JSON Lines with a `question` each")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the stores")
    parser.add_argument("--mempalace", type=Path, metavar="VENV", required=True, help="where MemPalace is installed")
    parser.add_argument("--other", type=Path, required=True, help="a checkout with a .venv, such as the last release's")
    arguments = parser.parse_args()
    transcripts, work = arguments.transcripts.resolve(), arguments.work
    queries = [json.loads(line)["question"] for line in arguments.questions.read_text().splitlines()][:QUERIES]
    peer = MemPalace(arguments.mempalace, work / f"mempalace-{transcripts.name}")
    mined_s = peer.mine(transcripts)["clock"]

    with checked_out(THIS, work / "speed") as ours, checked_out(arguments.other, work / "speed-other") as other:
        searchable_s, embedded_s, bare_s = ingesting(ours, transcripts, work)
        other.fill(transcripts, work, "benchmark")
        other.run("search", "--all", "warm up")
        time.sleep(SETTLE_S)
        ms = interleaved(
            {
                "ours": lambda query: ours.run("search", "--all", query),
                "other": lambda query: other.run("search", "--all", query),
                "peer": lambda query: peer.run("mempalace", "search", query),
            },
            queries,
        )

    times = {
        "`betterdb search`; `mempalace search`": (ms["ours"] / 1000, ms["peer"] / 1000),
        "`betterdb search`; the other checkout's": (ms["ours"] / 1000, ms["other"] / 1000),
        "corpus searchable; `mempalace mine`": (searchable_s, mined_s),
        "all memories embedded; the bare embedder": (embedded_s, bare_s),
    }
    rows = {
        name: {"ours, s": ours_s, "theirs, s": theirs_s, "ratio": ours_s / theirs_s}
        for name, (ours_s, theirs_s) in times.items()
    }
    print_table("", rows)


if __name__ == "__main__":
    main()
