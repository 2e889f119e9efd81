"""Recall on real coding conversations, all projects in one search."""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import msgspec
from peer import MemPalace
from workbench import CachedEmbedder, baselines, data_folder, in_process, ingest, print_table, search

HITS = 5
CHARS = 8_000

Hits = list[tuple[str, str]]
"""Each hit's text and transcript."""


class Question(msgspec.Struct):
    question: str
    kind: str
    files: list[str]
    """Relative to the folder above the transcripts' folder."""
    evidence: list[str] = []
    evidence_at: list[tuple[int, int, int]] = []
    """Evidence that is not quoted: which of the files holds it, from which byte, and how many bytes."""


def read_questions(path: Path, transcripts: Path) -> list[Question]:
    questions = msgspec.json.Decoder(Question).decode_lines(path.read_bytes())
    for question in questions:
        for file, start, length in question.evidence_at:
            escaped = (transcripts.resolve().parent / question.files[file]).read_bytes()[start : start + length]
            question.evidence.append(msgspec.json.decode(b'"%s"' % escaped, type=str))
    return questions


def has_evidence(question: Question, hits: Hits) -> bool:
    """Text past the first 8,000 characters does not count."""
    starts = itertools.accumulate((len(text) for text, _ in hits), initial=0)
    texts = [text[: max(0, CHARS - start)] for (text, _), start in zip(hits, starts, strict=False)]
    return any(evidence in text for evidence in question.evidence for text in texts)


def has_transcript(question: Question, hits: Hits) -> bool:
    return not {Path(source).name for _, source in hits}.isdisjoint(Path(file).name for file in question.files)


def measures(questions: Sequence[Question], answers: Sequence[Hits]) -> dict[str, float]:
    return {
        "evidence in 5": fmean(map(has_evidence, questions, answers)),
        "right transcript in 5": fmean(map(has_transcript, questions, answers)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of Claude Code transcripts")
    parser.add_argument("questions", type=Path, nargs="+", help="JSON Lines of question, kind, files and evidence")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store and the cache of vectors")
    parser.add_argument("--mempalace", type=Path, metavar="VENV", help="also measure the MemPalace installed there")
    arguments = parser.parse_args()
    with data_folder(arguments.work / "coding") as home, in_process(home) as context:
        ingest(context, arguments.transcripts, CachedEmbedder(arguments.work))
        for path in arguments.questions:
            questions = [question for question in read_questions(path, arguments.transcripts) if question.evidence]
            queries = [question.question for question in questions]
            answers: defaultdict[str, list[Hits]] = defaultdict(list)
            for query in queries:
                for name, memories in baselines(context, query, None, HITS).items():
                    answers[name].append([(memory.text, memory.source) for memory in memories])
                hits = search(context, query, None, HITS)
                answers["BetterDB"].append([(hit.text, hit.source) for hit in hits])
                hits = search(context, query, None, HITS, related=True)
                answers["BetterDB `--related`"].append([(hit.text, hit.source) for hit in hits])
            if arguments.mempalace:
                peer = MemPalace(arguments.mempalace, arguments.work / f"mempalace-{arguments.transcripts.name}")
                peer.mine(arguments.transcripts)
                answers["MemPalace"] = peer.search(queries)
            print_table(f"{path.stem}, {len(questions)}", {name: measures(questions, a) for name, a in answers.items()})


if __name__ == "__main__":
    main()
