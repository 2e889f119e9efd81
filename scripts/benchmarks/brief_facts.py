"""Prints the facts that a history puts in its briefs with no chat model, to be read beside its labels."""

import argparse
import tempfile
from pathlib import Path

from workbench import data_folder, in_process, push_transcripts

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Visibility
from betterdb.derive.storing_decisions import decisions_next
from betterdb.ingest.storing import store_next


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of one project's transcripts")
    parser.add_argument("--suggested", action="store_true", help="print the suggested facts too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, data_folder(Path(folder)) as home, in_process(home) as context:
        store = context.store
        push_transcripts(context, arguments.transcripts, "benchmark")
        while store_next(store) or decisions_next(store):
            pass
        # Replaced ones count too: each was in the briefs of its time.
        facts = store.memories.newest(Visibility(project=None), FACT_KINDS, 100_000)
    for fact in reversed(facts):
        if arguments.suggested or not fact.is_suggested:
            print("suggested" if fact.is_suggested else "standing ", fact.session_id[:8], fact.text)
    suggested = sum(fact.is_suggested for fact in facts)
    print(f"{len(facts) - suggested} standing, {suggested} suggested")


if __name__ == "__main__":
    main()
