"""When the prompt hook speaks and when it is silent, with all coding conversations in one project."""

import argparse
import json
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean

from coding import Question, read_questions
from replay import plain
from workbench import CachedEmbedder, betterdb, data_folder, in_process, ingest, print_table

from betterdb.clients.installers.entries import hook_command
from betterdb.core.records import Visibility
from betterdb.recall.at_prompt import for_prompt
from betterdb.recall.choosing import InHand
from betterdb.recall.injection import wrap

PROJECT = "corpus"
WARM_UP_S = 5


def measure(injected: Callable[[str], str], groups: Mapping[str, list[Question]]) -> dict[str, float]:
    """For answerable questions, the share that gets something. For all others, the share that gets nothing."""
    said = {each.question: injected(each.question) for questions in groups.values() for each in questions}
    shares = {
        name: fmean(bool(said[each.question]) == bool(each.evidence) for each in questions)
        for name, questions in groups.items()
    }
    answerable = [each for questions in groups.values() for each in questions if each.evidence]
    told = (any(plain(text) in plain(said[each.question]) for text in each.evidence) for each in answerable)
    return shares | {"holds the evidence": fmean(told)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of Claude Code transcripts")
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store and the cache of vectors")
    arguments = parser.parse_args()
    groups: defaultdict[str, list[Question]] = defaultdict(list)
    for path in arguments.questions:
        for each in read_questions(path, arguments.transcripts):
            groups[f"{path.stem}: {'speaks' if each.evidence else f'silent on {each.kind}'}"].append(each)
    rows: dict[str, Mapping[str, object]] = {"prompts": {name: len(each) for name, each in groups.items()}}

    with data_folder(arguments.work / "prompts") as home:
        folder = home.path / PROJECT
        folder.mkdir()
        with in_process(home) as context:
            ingest(context, arguments.transcripts, CachedEmbedder(arguments.work), PROJECT)

            def chosen(prompt: str) -> str:
                everything, keywords = Visibility(project=None), context.indexes.keywords
                return wrap(for_prompt(context.searcher, keywords, prompt, everything, InHand("asking")))

            chosen("warm up")
            time.sleep(WARM_UP_S)
            rows["in process"] = measure(chosen, groups)
            context.indexes.vectors = None
            rows["in process, keywords alone"] = measure(chosen, groups)

        def hooked(prompt: str) -> str:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "cwd": str(folder)}
            payload = json.dumps(event | {"prompt": prompt, "transcript_path": str(folder / "none.jsonl")})
            return subprocess.check_output(hook_command(home, "claude-code"), shell=True, input=payload, text=True)

        betterdb("search", "warm up", "--project", PROJECT)
        time.sleep(WARM_UP_S)
        rows["the hook command"] = measure(hooked, groups)
    print_table("", rows)


if __name__ == "__main__":
    main()
