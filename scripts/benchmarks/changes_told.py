"""Changes of mind told as conversations, with no chat model: is the old statement ever shown without the later one?"""

import json
import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
from changes import Case, parse_arguments, save
from workbench import CachedEmbedder, data_folder, in_process, ingest, print_table, search

from betterdb.core.operations.hooks import RecallRequest
from betterdb.core.records import LOCAL_OWNER, Visibility
from betterdb.core.times import DAY_MS, to_iso
from betterdb.recall.fact_items import fact_item
from betterdb.service.context import Context
from betterdb.service.hooks.recalling import recall

_REPLIES = ("Understood.", "Got it, I will keep that in mind.", "Noted. I will work that way from here.")


def tell(folder: Path, texts: Sequence[str], then_ms: int) -> None:
    """Write a conversation for each text, a minute apart."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(texts):
        session = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{folder.name} {number} {text}"))
        origin = {"sessionId": session, "cwd": "/benchmark", "timestamp": to_iso(then_ms + 60_000 * number)}
        records = (
            {"type": role, "uuid": f"{session}-{role}", **origin, "message": {"role": role, "content": content}}
            for role, content in (("user", text), ("assistant", [{"type": "text", "text": _REPLIES[number % 3]}]))
        )
        (folder / f"{session}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))


def store_cases(
    context: Context, embedder: CachedEmbedder, project: str, cases: Sequence[Case], *, as_facts: bool
) -> list[str]:
    """Tell each later statement as a plain turn. Return the ids of the earlier ones, if they are saved as facts."""
    folder, now_ms, earlier = context.home.path / project, context.store.clock(), [case.earlier for case in cases]
    tell(folder, [case.later for case in cases], now_ms - 2 * DAY_MS)
    if not as_facts:
        tell(folder, earlier, now_ms - 8 * DAY_MS)
    ids = save(context, project, earlier, 8) if as_facts else []
    ingest(context, folder, embedder, project)
    return ids


def measure(context: Context, project: str, cases: Sequence[Case], ids: Sequence[str]) -> dict[str, str]:
    store, visibility = context.store, Visibility(project=context.store.catalog.named(project)[0].pk)
    flags: defaultdict[str, list[bool]] = defaultdict(list)
    for number, case in enumerate(cases):
        request = RecallRequest(folder="/", project=project, session_id="new", prompt=case.question)
        shown = {
            "prompt": "\n".join(each.text for each in recall(context, request, LOCAL_OWNER).for_prompt),
            "search": "\n".join(hit.text for hit in search(context, case.question, project, 5) if not hit.replaced_by),
        }
        if ids:
            fact = store.memories.get([ids[number]])[ids[number]]
            shown["brief"] = "" if fact.replaced_by else fact_item(store, visibility, fact, "", chars=240).text
            flags["brief: with another case's statement"].append(
                any(each.later in shown["brief"] for each in cases if each.later != case.later)
            )
        for place, text in shown.items():
            has_old, has_new = case.earlier in text, case.later in text
            if case.changes:
                flags[f"{place}: changes, old alone"].append(has_old and not has_new)
                flags[f"{place}: changes, later shown"].append(has_new or (place == "brief" and not text))
            else:
                flags[f"{place}: look-alikes, earlier missing"].append(not has_old)
                flags[f"{place}: look-alikes, needless companion"].append(has_old and has_new)
    return {name: f"{sum(each)} of {len(each)}" for name, each in sorted(flags.items())}


def main() -> None:
    arguments = parse_arguments(__doc__)
    rows: defaultdict[str, dict[str, str]] = defaultdict(dict)
    with data_folder(arguments.work / "changes-told") as home, in_process(home) as context:
        embedder = CachedEmbedder(arguments.work)
        for path in arguments.cases:
            cases = msgspec.json.Decoder(Case).decode_lines(path.read_bytes())
            for earlier in ("fact", "turn"):
                project = f"{path.stem}-{earlier}"
                ids = store_cases(context, embedder, project, cases, as_facts=earlier == "fact")
                for name, figure in measure(context, project, cases, ids).items():
                    rows[name][f"{path.stem}, earlier is a {earlier}"] = figure
    print_table("cases", rows)


if __name__ == "__main__":
    main()
