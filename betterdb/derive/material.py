"""Gathers what a card is made from, one exchange at a time."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from betterdb.core import annotations
from betterdb.core.cards import CardCommit, Draft, Material, Quote
from betterdb.core.ids import derive_id
from betterdb.core.records import ERASED, Turn
from betterdb.core.strings import one_line
from betterdb.store.store import Store
from betterdb.text import titles
from betterdb.text.conclusions import LONGEST, conclusions_in, outlasts_changes, reports_work, undoes
from betterdb.text.references import references_in
from betterdb.text.reply_cues import NOTED, OFFER, ROUTINE
from betterdb.text.sentences import as_sentence
from betterdb.text.symbols import symbols_in
from betterdb.text.tasks import TASK_ADDED, TASK_ENDED
from betterdb.text.terms import terms
from betterdb.text.unfinished import breaks_off, finishes, left_to_do, noted_as_left

MOST_LISTED = 30
_MOST_CONCLUSIONS = 24
_MOST_FILES = 200
_MOST_SYMBOLS = 100
_TELLING_TERMS = 2
_OVERTAKEN = 0.2
"""What is left of the worth of a sentence on how things stand, once files have changed."""
_ONLY_TALK = 0.7
"""What is left of the worth of the talk that led up to the first change."""
_IDLE_EXCHANGES = 2
"""A task list is given up once this many exchanges have done work and left it alone."""
_WORKING_ACTIONS = 5
_TERSE_CHARS = 60
_TERSE = 0.001
"""The worth of a terse answer: any other conclusion comes before it."""
_REPORT_CHARS = 600
"""A reply of this length reports something, even if the agent then went on."""


def read_draft(store: Store, conversation: str, old: Draft | None, until_ms: float = math.inf) -> Draft:
    """Bring a draft up to date by reading its open exchange and what follows. Without one, read every turn."""
    settled = _copy(old.settled) if old else Material()
    exchange: list[Turn] = []
    first: Turn | None = None
    for turn in store.turns.since(conversation, old.open_position if old else 0, annotations=True):
        if turn.said_at_ms > until_ms:
            continue
        if turn.role != "annotation" and (first is None or turn.exchange != first.exchange):
            if first:
                if old and first.position == old.open_position and _digest(exchange) == old.open_digest:
                    settled = _copy(old.whole)
                else:
                    add_exchange(settled, exchange)
                exchange = []
            first = turn
        exchange.append(turn)
    whole = _copy(settled)
    add_exchange(whole, exchange)
    position = first.position if first else 0
    return Draft(settled=settled, open_position=position, open_digest=_digest(exchange), whole=whole)


def add_exchange(material: Material, exchange: Sequence[Turn]) -> None:
    _note_rewinds(material, exchange)
    undone = {turn.call for turn in exchange if turn.is_taken_back and turn.call}
    turns = [turn for turn in exchange if not (turn.is_taken_back or turn.call in undone or turn.text == ERASED)]
    for turn in turns:
        if turn.role == "annotation":
            _add_annotation(material, turn)
        elif turn.role == "todo":
            _add_tasks(material, turn)
    if said := [turn for turn in turns if turn.role != "annotation"]:
        material.started_at_ms = material.started_at_ms or said[0].said_at_ms
        material.ended_at_ms = max(material.ended_at_ms, *(turn.said_at_ms for turn in said))
        material.last_turn = said[-1].id
    failed = {turn.call for turn in turns if turn.role == "error" and turn.call}
    edits = [turn for turn in said if turn.changes_files and turn.call not in failed]
    edited = [path for turn in edits for path in turn.files]
    material.edited_at_ms = max([material.edited_at_ms, *(turn.said_at_ms for turn in edits)])
    material.edits = dict((Counter(material.edits) + Counter(edited)).most_common(_MOST_FILES))
    if any(turn.role == "todo" for turn in said):
        material.exchanges_since_tasks = 0
    elif material.tasks and (edited or sum(turn.role == "action" for turn in said) >= _WORKING_ACTIONS):
        material.exchanges_since_tasks += 1
        if material.exchanges_since_tasks >= _IDLE_EXCHANGES:
            material.tasks = {}
    _count_symbols(material, said)
    if talk := [turn for turn in said if turn.role != "todo"]:
        _add_talk(material, talk, len(edited))


def listed(old: Iterable[str], new: Iterable[str]) -> list[str]:
    return list(dict.fromkeys((*old, *new)))[:MOST_LISTED]


def _digest(exchange: Sequence[Turn]) -> str:
    return derive_id(msgspec.json.encode(exchange))


def _copy(material: Material) -> Material:
    """Only the tasks are ever changed in place."""
    return replace(material, tasks=dict(material.tasks))


def _note_rewinds(material: Material, exchange: Sequence[Turn]) -> None:
    if times := [turn.said_at_ms for turn in exchange if turn.is_taken_back]:
        material.rewound = [*material.rewound, (min(times), max(times))][-MOST_LISTED:]


def _count_symbols(material: Material, said: Sequence[Turn]) -> None:
    """Among equals the latest come first, so that a full count still takes in new names."""
    replies = (turn.text for turn in reversed(said) if turn.role == "assistant")
    named = Counter(name for reply in replies for name in symbols_in(reply))
    material.symbols = dict((named + Counter(material.symbols)).most_common(_MOST_SYMBOLS))


def _add_annotation(material: Material, turn: Turn) -> None:
    if turn.tool == annotations.SUMMARY:
        _add_conclusions(material, turn, "", 1.2 if len(turn.text) < _REPORT_CHARS else 0.5)  # a long one tells all
    if ERASED in turn.text:
        return
    first, _, rest = turn.text.partition(" ")
    if turn.tool == annotations.TITLE:
        material.client_title = one_line(turn.text, titles.LONGEST)
    elif turn.tool == annotations.CHOSEN_TITLE:
        material.chosen_title = one_line(turn.text, titles.LONGEST)
    elif turn.tool == annotations.DOCUMENT:
        material.documents = listed(material.documents, turn.files)
    elif turn.tool == annotations.PULL_REQUEST:
        material.references = listed(references_in(first), material.references)
        material.pull_titles = listed(material.pull_titles, [one_line(rest, 150)] if rest else [])
    elif turn.tool == annotations.COMMIT:
        commit = CardCommit(first.strip("-"), one_line(rest, 150))
        others = [each for each in material.commits if terms(each.subject) != terms(commit.subject)]  # but for an amend
        material.commits = [*others, commit][-MOST_LISTED:]
        material.references = listed(material.references, references_in(rest))


def _add_tasks(material: Material, turn: Turn) -> None:
    number, _, task = turn.text.partition(" ")
    if turn.tool == TASK_ENDED:
        material.tasks.pop(number, None)
        return
    texts = {number: task} if turn.tool == TASK_ADDED else dict(enumerate(turn.text.splitlines()))
    new = {str(key): _quote(turn, one_line(text, 200)) for key, text in texts.items() if text and ERASED not in text}
    tasks = material.tasks | new if turn.tool == TASK_ADDED else new
    material.tasks = dict(itertools.islice(tasks.items(), MOST_LISTED))


def _add_talk(material: Material, talk: Sequence[Turn], edits: int) -> None:
    prompts = [turn for turn in talk if turn.role == "user"]
    actions = sum(turn.role == "action" for turn in talk)
    request = ""
    for prompt in prompts:
        request = titles.request_in(prompt.text)
        if ERASED not in prompt.text:
            material.first_prompt = material.first_prompt or one_line(prompt.text, titles.LONGEST)
        if len(titles.subject_terms(request)) >= _TELLING_TERMS:
            material.request, material.last_request = material.request or request, request
        material.references = listed(material.references, references_in(prompt.text))
    is_command = len(talk) == 1 and talk[0].text.startswith("/")  # such as /exit, which gets no reply
    if is_command:
        return
    material.prompts += len(prompts)
    material.is_answered = talk[-1].role == "assistant" and not breaks_off(talk[-1].text)
    weight = 0.5 + min(0.25 * math.log2(1 + edits), 0.6) + min(0.08 * math.log2(1 + actions), 0.3)
    is_first_change = 0 < edits == sum(material.edits.values())
    weight += 0.45 if is_first_change or not material.conclusions else 0
    if is_first_change:
        material.conclusions = [replace(each, score=each.score * _ONLY_TALK) for each in material.conclusions]
    if edits:
        material.conclusions = [
            each if outlasts_changes(each.text) else replace(each, score=each.score * _OVERTAKEN)
            for each in material.conclusions
        ]
    asked = prompts[0].text if prompts else material.last_request
    for turn in talk:
        if turn.role == "assistant" and (turn is talk[-1] or len(turn.text) >= _REPORT_CHARS):
            _add_conclusions(material, turn, asked, weight if turn is talk[-1] else 0.7 * weight)
    if material.is_answered and not material.conclusions and (answer := _terse_answer(talk[-1].text, request)):
        material.conclusions = [replace(_quote(talk[-1], answer), score=_TERSE)]
    left = [_quote(turn, text) for turn in prompts for text in noted_as_left(turn.text) if not edits]
    if material.is_answered:
        left += (_quote(talk[-1], text) for text in left_to_do(talk[-1].text))
    if left or actions or request:  # a mere "thanks" settles nothing
        material.left = left[:MOST_LISTED]


def _terse_answer(reply: str, request: str) -> str:
    """Return a short reply that answers a real request, though it would say too little by itself."""
    is_answer = len(titles.subject_terms(request)) >= _TELLING_TERMS and len(reply) <= _TERSE_CHARS
    is_open = "?" in reply or ERASED in reply or left_to_do(reply) or OFFER.search(reply) or NOTED.search(reply)
    return as_sentence(reply.strip()) if is_answer and not is_open and set(terms(reply)) - ROUTINE else ""


def _add_conclusions(material: Material, turn: Turn, request: str, weight: float) -> None:
    found = conclusions_in(turn.text, request, material.client_title or material.request)[:4]
    new = [
        Quote(
            each.text, turn.id, turn.exchange, turn.said_at_ms, weight * each.score, turn.position * 1_000 + each.place
        )
        for each in found
    ]
    earlier = [each for each in material.conclusions if each.exchange < turn.exchange]
    undone = [old for old in earlier if any(undoes(each.text, old.text) for each in new)]
    standing = [old for old in material.conclusions if old not in undone]
    if undone:  # what takes their place is worth as much
        new[0] = replace(new[0], score=max(new[0].score, *(each.score for each in undone)))
    material.tasks = {
        key: task
        for key, task in material.tasks.items()
        if task.exchange == turn.exchange
        or not any(reports_work(each.text) and finishes(each.text, task.text) for each in new)
    }
    material.conclusions = sorted([*standing, *new], key=lambda each: -each.score)[:_MOST_CONCLUSIONS]


def _quote(turn: Turn, text: str) -> Quote:
    return Quote(one_line(text, LONGEST), turn.id, turn.exchange, turn.said_at_ms)
