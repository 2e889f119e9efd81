"""Ingest and `betterdb search` as whole commands, beside the bare embedder and MemPalace."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from coding import read_questions
from peer import MemPalace
from workbench import CachedEmbedder, betterdb, data_folder, in_process, ingest, interleaved, print_table

from betterdb.core.kinds import KINDS
from betterdb.core.records import Visibility
from betterdb.providers.builtin import BuiltinEmbedder

QUERIES = 7


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of Claude Code transcripts")
    parser.add_argument("questions", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the stores")
    parser.add_argument("--mempalace", type=Path, metavar="VENV", required=True, help="where MemPalace is installed")
    arguments = parser.parse_args()
    corpus = str(arguments.transcripts)
    queries = [each.question for each in read_questions(arguments.questions, arguments.transcripts)][:QUERIES]
    peer = MemPalace(arguments.mempalace, arguments.work / "mempalace")
    mined_s = peer.mine(arguments.transcripts)["clock"]
    embedder = BuiltinEmbedder()
    embedder.identify()

    with data_folder(arguments.work / "speed") as home, in_process(home) as context:
        ingest(context, arguments.transcripts, CachedEmbedder(arguments.work))
        texts = [each.embedded_text for each in context.store.memories.newest(Visibility(project=None), KINDS, 10**6)]

    with data_folder(arguments.work / "speed"), ThreadPoolExecutor(1) as beside:
        # At the same time, so that a busy machine slows both alike.
        bare = beside.submit(seconds, lambda: embedder.embed(texts))
        searchable_s = seconds(lambda: betterdb("ingest", corpus))
        embedded_s = searchable_s + seconds(lambda: betterdb("ingest", corpus, "--wait"))
        bare_s = bare.result()
        ms = interleaved(
            {
                "ours": lambda query: betterdb("search", "--all", query),
                "peer": lambda query: peer.run("mempalace", "search", query),
            },
            queries,
        )

    times = {
        "`betterdb search`; `mempalace search`": (ms["ours"] / 1000, ms["peer"] / 1000),
        "corpus searchable; `mempalace mine`": (searchable_s, mined_s),
        f"all {len(texts):,} memories embedded; the bare embedder": (embedded_s, bare_s),
    }
    rows = {
        name: {"ours, s": f"{ours:.2f}", "theirs, s": f"{theirs:.2f}", "ratio": ours / theirs}
        for name, (ours, theirs) in times.items()
    }
    print_table("", rows)


if __name__ == "__main__":
    main()
