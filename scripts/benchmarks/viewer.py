"""How long the viewer takes to draw each view in Chromium, in a large project and in a small one of the same store."""

import argparse
import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace
from playwright.sync_api import Page, sync_playwright
from synthetic import Synthetic
from workbench import CachedEmbedder, betterdb, data_folder, in_process, ingest, interleaved, print_table

from betterdb.core.cards import Card
from betterdb.core.records import Memory
from betterdb.recall.cards import card_id
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store

SMALL = 1_000
TURNS = {"small": 20, "large": 1_000}
ROUNDS = 7
DRAW = """async (hash) => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    await new Promise((done) => (addEventListener('hashchange', done, {once: true}), (location.hash = hash)));
    while (document.querySelector('[aria-busy=true]')) await new Promise((done) => setTimeout(done, 5));
    await frame();
    return document.querySelector('[role=alert]')?.textContent ?? document.querySelectorAll('.row, .turn').length;
}"""


def with_cards_and_notes(conversations: list[Conversation], passage: Memory) -> Memory:
    """Turn one in 20 memories into its conversation's card, one in 100 into a fact and one in 200 into a thread."""
    number, at_ms = passage.created_at_ms // 60_000 % 200, passage.created_at_ms
    passage = replace(passage, session_id=passage.conversation, client="claude-code")
    if number % 20 == 0:
        origin = {"project": passage.project, "owner": passage.owner, "client": passage.client, "source": "synthetic"}
        id = passage.conversation
        conversations.append(Conversation(pk=id, session_id=id, last_said_at_ms=at_ms, **origin))
        card = Card(title=passage.text[:60], outcome=passage.text[60:], started_at_ms=at_ms, ended_at_ms=at_ms)
        return replace(passage, id=card_id(id), kind="summary", card=card, spans=(), roles=())
    if number in (1, 2, 101):
        note = replace(passage, text=passage.text[:120], spans=(), roles=(), made_by="synthetic")
        return replace(note, kind="thread" if number == 2 else "decision", is_suggested=number == 1)
    return passage


def save(store: Store, conversations: list[Conversation], transaction: Transaction) -> None:
    for each in conversations:
        store.catalog.save_conversation(transaction, each)


def write_transcript(file: Path, synthetic: Synthetic, turns: int) -> Path:
    """A prompt, and a reply with a list and code, in turns."""
    with file.open("w") as lines:
        for _ in range(turns // 2):
            prompt, *said = synthetic.queries(9)
            reply = f"{' '.join(said[:4])}\n\n- **{said[4]}**\n- `{said[5]}`\n\n```\n{said[6]}\n{said[7]}\n```"
            for role, text in (("user", prompt), ("assistant", reply)):
                print(json.dumps({"role": role, "content": text, "timestamp": "2020-03-05T10:00:00Z"}), file=lines)
    return file


def drawing(page: Page, address: str) -> Callable[[str], None]:
    def draw(query: str) -> None:
        drawn = page.evaluate(DRAW, address.replace("QUERY", quote(query)))
        if not isinstance(drawn, int) or not drawn:
            raise SystemExit(f"{address} showed no rows: {drawn}")

    return draw


def measure(page: Page, queries: list[str]) -> dict[str, dict[str, object]]:
    projects = {each["name"]: each["id"] for each in json.loads(betterdb("projects", "--json"))["projects"]}
    views = {
        "Home": "home?",
        "Conversations": "conversations?",
        "Facts": "facts?",
        "Search": "search?q=QUERY&",
        f"A transcript of {TURNS['small']} or {TURNS['large']:,} turns": "more?tab=forget&conversation=talk-SIZE&",
    }
    rows: dict[str, dict[str, object]] = {}
    for view, address in views.items():
        actions = {size: drawing(page, f"#{address.replace('SIZE', size)}project={projects[size]}") for size in TURNS}
        ms = interleaved(actions, queries)
        rows[view] = {f"{size}, ms": round(ms[size]) for size in ms} | {"ratio": f"{ms['large'] / ms['small']:.1f}"}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memories", type=int, help="in the large project")
    parser.add_argument("--words", type=int, default=40, help="in each memory (default: 40)")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store, which is used again")
    arguments = parser.parse_args()
    synthetic = Synthetic(arguments.words)
    queries = synthetic.queries(ROUNDS)
    with data_folder(arguments.work / f"viewer-{arguments.memories}-{arguments.words}", keep=True) as home:
        with in_process(home) as context:
            for name, size in (
                () if context.store.catalog.projects() else (("small", SMALL), ("large", arguments.memories))
            ):
                conversations: list[Conversation] = []
                synthetic.fill(context.store, name, 0, size, partial(with_cards_and_notes, conversations))
                context.store.transact(partial(save, context.store, conversations))
                file = write_transcript(arguments.work / f"talk-{name}.jsonl", synthetic, TURNS[name])
                ingest(context, file, CachedEmbedder(arguments.work), name)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(json.loads(betterdb("ui", "--no-open", "--json"))["url"])
            page.wait_for_selector(".content[aria-busy=false]", timeout=120_000)
            print_table("view", measure(page, queries))


if __name__ == "__main__":
    main()
