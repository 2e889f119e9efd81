"""Tells which messages of a pushed item its conversation has already. docs/queue.md gives the rules.

A repeat is the same message sent again, never the same words said again. A message with an id or a time is known by
that. Any other is known only by its place in a run of messages. A turn's id is derived from what its message is known
by, so a forgotten turn, which has no text, is still recognized.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.common_words import is_common
from betterdb.core.ids import derive_id
from betterdb.core.messages import ChatMessage
from betterdb.core.records import ERASED, Turn
from betterdb.core.redaction import REDACTED, redact
from betterdb.core.strings import shorten
from betterdb.ingest.items import PushedItem
from betterdb.ingest.shared_times import Name, said_before
from betterdb.store.store import Store

_TURNS_COMPARED = 1_000
_TERSE_BYTES = 12
"""People say "yes", "continue" or "go ahead" again and again, and may get the same reply."""
_STOCK_REPLY_BYTES = 80
"""Up to this length, replies such as "The tests pass." recur word for word."""
_UNIQUE_CALL_CHARS = 16
"""Some servers number the calls of each reply afresh: `call_0` names no message."""


class Comparison:
    """A pushed item beside the stored turns of its conversation. It changes nothing."""

    def __init__(self, store: Store, item: PushedItem, conversation: str) -> None:
        self._store, self._item, self._conversation = store, item, conversation
        self._messages = item.messages
        self._count = store.turns.count(conversation)
        self._ids_by_words: dict[tuple[object, ...], set[str]] = {}
        self._now_ms = store.clock()

    def turns(self) -> tuple[list[Turn], list[Turn]]:
        """Return the item's turns in its order, and the end of the conversation, as far back as they may reach.

        A repeat is given as its stored turn. A new turn has no position yet.
        """
        turns, stored = self._turns_by_message()
        return list({turn.id: turn for turn in turns.values()}.values()), stored

    def new_turns(self) -> dict[int, Turn]:
        """Return the turn of each message that is new or has grown, by the message's number in the item."""
        turns, stored = self._turns_by_message()
        known = {turn.id: turn.text for turn in stored}
        return {at: turn for at, turn in turns.items() if known.get(turn.id) != turn.text and ERASED not in turn.text}

    def _turns_by_message(self) -> tuple[dict[int, Turn], list[Turn]]:
        own = self._turns_by_own_ids()
        stored = self._end_of_conversation(own)
        places = {turn.id: place for place, turn in enumerate(stored)}
        anchors = {at: places[turn.id] for at, turn in own.items() if turn.id in places}
        repeats = self._align(stored, anchors or self._longest_run(stored))
        forgotten = self._forgotten()
        said_again: Counter[tuple[object, ...]] = Counter()
        turns: dict[int, Turn] = {}
        for at, message in enumerate(self._messages):
            words = self._words(message)
            if at in repeats and at not in anchors:
                turn = stored[repeats[at]]
            elif at in own:
                turn = own[at]
            elif words in forgotten and not _is_commonplace(message):
                continue
            elif message.is_fragment and any(ERASED in each.text or message.text in each.text for each in stored):
                continue  # what is left of a cut turn cannot be compared with forgotten text, and could bring it back
            else:
                said_again[words] += 1
                turn = self._turn(message, derive_id(*words, len(self._stored_with(words)) + said_again[words]))
            turns[at] = turn
        return turns, stored

    def is_same_chat(self) -> bool:
        """Say whether an item with no session and the conversation agree from their start until one of them ends."""
        stored = self._store.turns.page(self._conversation, 0, len(self._messages))
        own = self._turns_by_own_ids()
        for at, (message, turn) in enumerate(zip(self._messages, stored, strict=False)):
            if message.is_fragment and (ERASED in turn.text or turn.text.startswith(message.text)):
                return _is_substantial(self._messages[: at + 1])
            if not (self._is_same(message, turn) or (at in own and own[at].id == turn.id)):
                return False
        is_equal = len(self._messages) == self._count and not self._is_of_another_time(stored[-1])
        return is_equal or any(at in own for at in range(len(stored))) or _is_substantial(self._messages[: len(stored)])

    def _end_of_conversation(self, own: dict[int, Turn]) -> list[Turn]:
        """Return the stored turns to compare with. For an item that just carries on, these are a few exchanges."""
        turns, id, count = self._store.turns, self._conversation, len(self._messages)
        stored = turns.last(id, count + 1)
        if len(stored) < self._count:
            if self._may_reach_before(stored, own):
                stored = turns.last(id, count + _TURNS_COMPARED)
            elif stored[0].exchange < stored[0].position:
                stored = turns.between(id, stored[0].exchange, stored[0].position - 1) + stored
        if len(stored) < self._count and any(_lies_before(turn, stored[0]) for turn in own.values()):
            return list(turns.all(id))
        return stored

    def _may_reach_before(self, stored: Sequence[Turn], own: dict[int, Turn]) -> bool:
        """Say whether a message may repeat a turn before these, or belong before them. See `_is_sent_again`."""
        meta, messages = self._item.meta, self._messages
        if any(each.is_fragment for each in messages) or any(_lies_before(turn, stored[0]) for turn in own.values()):
            return True
        if anchors := [at for at, turn in own.items() if turn.position >= 0]:
            return min(anchors) > 0
        if any(self._is_same(messages[0], first) for first in self._store.turns.page(self._conversation, 0, 1)):
            return True
        # A run that touches neither end of the conversation counts only if it is the whole item.
        if all(self._stored_with(self._words(each)) for each in messages):
            return True
        has_old_time = 0 < meta.timestamp <= max(turn.source_time_ms for turn in stored)
        return (bool(meta.segment) or has_old_time or sum(each.role == "user" for each in messages) > 1) and all(
            self._stored_with(self._words(each))
            or not (_own_name(each) or (meta.segment and REDACTED not in each.text))
            for each in messages
        )

    def _turns_by_own_ids(self) -> dict[int, Turn]:
        """Return the turn, stored or new, of each message that has an id or a time, by its number in the item."""
        ids: dict[int, str] = {}
        seen = self._said_earlier_at_its_time()
        for at, message in enumerate(self._messages):
            if name := _own_name(message):
                seen[name] += 1
                ids[at] = derive_id(self._conversation, *name, seen[name] if name[0] == "time" else 1)
        known = self._store.turns.get(list(ids.values()))
        turns: dict[int, Turn] = {}
        for at, id in ids.items():
            offered = self._turn(self._messages[at], id)
            if id in known and not _is_version_of(offered, known[id]):  # an id that is used twice must lose nothing
                offered = replace(offered, id=derive_id(id, offered.text))
                known = self._store.turns.get([offered.id]) | known
            turn = known.get(offered.id, offered)
            has_grown = turn.role == "assistant" and offered.text.startswith(turn.text)
            turns[at] = known[turn.id] = replace(turn, text=offered.text) if has_grown else turn
        return turns

    def _said_earlier_at_its_time(self) -> Counter[Name]:
        """Count how often the item's first messages were said before it, at their very time.

        Only the item's first time matters: of each later time, it holds the messages from the first on.
        """
        time_ms = next((each.time_ms for each in self._messages if each.time_ms), 0)
        run = [each for each in self._messages if time_ms and each.time_ms == time_ms]
        names = [_own_name(each) for each in run]
        if len(run) < 2 or all(name[0] != "time" for name in names):
            return Counter()
        firsts = self._store.turns.get([derive_id(self._conversation, *name, 1) for name in names])
        if not firsts:
            return Counter()
        onward = self._store.turns.since(self._conversation, max(0, min(t.position for t in firsts.values()) - 1))
        until_later = itertools.takewhile(lambda turn: turn.recorded_at_ms <= time_ms, onward)
        stored: dict[str, Name | None] = {turn.id: None for turn in until_later if turn.recorded_at_ms == time_ms}
        for name in set(names):
            ids = (derive_id(self._conversation, *name, number) for number in itertools.count(1))
            stored |= dict.fromkeys(itertools.takewhile(stored.__contains__, ids), name)
        earlier = said_before(names, list(stored.values()))
        left = Counter(stored.values()) - Counter(earlier.elements())
        again = (each for each, name in zip(run, names, strict=True) if earlier[name] and not left[name])
        is_known = any(_own_name(each)[0] != "time" or _is_long_prompt(each) for each in again)
        return Counter() if is_known else earlier

    def _longest_run(self, stored: Sequence[Turn]) -> dict[int, int]:
        """Match the item's first messages with the longest run of stored turns that they must be a repeat of."""
        best: dict[int, int] = {}
        for start in range(len(stored)):
            most = min(len(self._messages), len(stored) - start)
            if len(best) >= most:
                break
            count = next((at for at in range(most) if not self._is_same(self._messages[at], stored[start + at])), most)
            if count > len(best) and self._is_sent_again(stored, start, count):
                best = {at: start + at for at in range(count)}
        return best

    def _is_sent_again(self, stored: Sequence[Turn], start: int, count: int) -> bool:
        """Say whether the item's first `count` messages, which equal the turns from `start` on, are beyond doubt."""
        meta, run, last = self._item.meta, self._messages[:count], stored[start + count - 1]
        from_start = start == 0 and len(stored) == self._count
        to_end, has_more = start + count == len(stored), count < len(self._messages)
        if from_start and (self._item.is_truncated or not meta.session_id):
            return True
        is_time_shared = not to_end and stored[start + count].source_time_ms == last.source_time_ms
        if not has_more and (meta.segment or (meta.timestamp == last.source_time_ms and not is_time_shared)):
            return True
        if has_more and to_end and (from_start or meta.segment):
            return True
        replies = {message.text.encode() for message in run if message.role == "assistant"}
        if sum(map(len, replies)) > _STOCK_REPLY_BYTES and (to_end if has_more else len(replies) > 1):
            return True
        prompts = sum(message.role == "user" for message in run)
        if has_more:
            has_later_prompt = any(message.role == "user" for message in self._messages[count:])
            return _is_substantial(run) and (to_end or (from_start and (has_later_prompt or prompts > 1)))
        if prompts > 1:
            return _is_substantial(run) or (from_start and count > prompts)
        return from_start and to_end and (_is_substantial(run) or count > 2) and not self._is_of_another_time(last)

    def _align(self, stored: Sequence[Turn], anchors: dict[int, int]) -> dict[int, int]:
        """Given some repeats, each with its place among the stored turns, add those that lie in order around them."""
        repeats = dict(anchors)
        if not anchors:
            return repeats
        taken = set(anchors.values())

        def match(at: int, places: Iterable[int]) -> int | None:
            free = itertools.takewhile(lambda place: place not in taken, places)
            found = next((place for place in free if self._is_same(self._messages[at], stored[place])), None)
            if found is not None:
                repeats[at] = found
                taken.add(found)
            return found

        first = min(anchors)
        place = anchors[first]
        for at in reversed(range(first)):
            place = place if (found := match(at, reversed(range(place)))) is None else found
        for at in range(first, len(self._messages)):
            found = anchors[at] if at in anchors else match(at, range(place + 1, len(stored)))
            place = place if found is None else found
        return repeats

    def _is_same(self, message: ChatMessage, turn: Turn) -> bool:
        """Say whether a turn has a message's words, or had them. Two that both have ids or times are never the same."""
        if message.role != turn.role:
            return False
        if turn.id in self._stored_with(self._words(message)):
            return True
        if _own_name(message):
            return False
        if REDACTED in message.text:  # it may have been stored while redaction left more of it
            return ERASED in turn.text or _is_redaction_of(_text(message), turn.text)
        return not self._item.meta.segment and (turn.text, turn.call) == (_text(message), _call(message))

    def _is_of_another_time(self, turn: Turn) -> bool:
        return self._item.meta.timestamp not in (0, turn.source_time_ms)

    def _forgotten(self) -> set[tuple[object, ...]]:
        """Return the words of those messages that the conversation had, and has forgotten or withheld."""
        said = {id: words for words in set(map(self._words, self._messages)) for id in self._stored_with(words)}
        return {said[turn.id] for turn in self._store.turns.get(list(said)).values() if ERASED in turn.text}

    def _words(self, message: ChatMessage) -> tuple[object, ...]:
        return _words(message, self._item, self._conversation)

    def _stored_with(self, words: tuple[object, ...]) -> set[str]:
        """Return the ids of the stored turns that are known by these words: one for each time that they were said."""
        if words not in self._ids_by_words:
            found: dict[tuple[object, ...], set[str]] = {each: set() for each in map(self._words, self._messages)}
            sought, numbers = list(found), range(1, 3)
            while sought and self._count:
                ids = {each: [derive_id(*each, number) for number in numbers] for each in sought}
                held = self._store.turns.held(self._conversation, [id for each in ids.values() for id in each])
                for each in sought:
                    found[each].update(itertools.takewhile(held.__contains__, ids[each]))
                sought = [each for each in sought if len(found[each]) == numbers[-1]]
                numbers = range(numbers.stop, 4 * numbers.stop)
            self._ids_by_words = found
        return self._ids_by_words[words]

    def _turn(self, message: ChatMessage, id: str) -> Turn:
        return unplaced_turn(message, self._item, self._conversation, id, self._now_ms)


def first_turn_ids(message: ChatMessage, item: PushedItem, conversation: str) -> list[str]:
    """Return the ids that a message got if it was stored in a conversation which is not at hand to compare with."""
    by_name = [derive_id(conversation, *name, 1)] if (name := _own_name(message)) else []
    return by_name if _is_commonplace(message) else [*by_name, derive_id(*_words(message, item, conversation), 1)]


def _words(message: ChatMessage, item: PushedItem, conversation: str) -> tuple[object, ...]:
    call = (message.tool, message.call) if message.tool or message.call else ()
    return conversation, item.meta.segment, message.role, message.text, *call


def unplaced_turn(message: ChatMessage, item: PushedItem, conversation: str, id: str, now_ms: int) -> Turn:
    return Turn(
        id=id,
        conversation=conversation,
        position=-1,
        exchange=-1,
        role=message.role,
        text=_text(message),
        said_at_ms=message.time_ms or item.meta.timestamp or now_ms,
        recorded_at_ms=message.time_ms,
        branch="" if item.meta.branch == "unknown" else item.meta.branch,
        tool=message.tool,
        call=_call(message),
        files=message.files,
        tags=item.meta.tags,
    )


def _text(message: ChatMessage) -> str:
    return shorten(f"{message.tool} {message.text}".strip(), limits.SPEECH_CHARS)


def _call(message: ChatMessage) -> str:
    return message.call and derive_id(message.call)


def _own_name(message: ChatMessage) -> Name:
    """Return what tells a message from every other in its conversation, if anything does."""
    if len(message.call) >= _UNIQUE_CALL_CHARS:
        return "call", message.role, message.call
    if message.id:
        return "id", message.id, message.role, message.call
    return ("time", message.time_ms, message.role, message.call, _text(message)) if message.time_ms else ()


def _is_version_of(offered: Turn, stored: Turn) -> bool:
    """Say whether two texts under one id are one message: equal, redacted otherwise, or a reply as it was streamed."""
    if offered.text == stored.text or ERASED in stored.text:
        return True
    shorter, longer = sorted((turn.text.partition(REDACTED)[0] for turn in (offered, stored)), key=len)
    return longer.startswith(shorter) and (stored.role == "assistant" or REDACTED in offered.text + stored.text)


def _is_redaction_of(text: str, stored: str) -> bool:
    """Say whether a text is a stored one with more taken out: by newer rules, or as words that became private."""
    first, *middle, last = text.split(REDACTED)
    if not stored.startswith(first):
        return False
    at = len(first)
    for part in middle:
        at = stored.find(part, at) + len(part) if part in stored[at:] else len(stored)
    return (stored.endswith(last) and at < len(stored) - len(last)) or redact(stored) == text


def _lies_before(turn: Turn, first: Turn) -> bool:
    return 0 <= turn.position < first.position or 0 < turn.recorded_at_ms < first.recorded_at_ms


def _is_substantial(run: Sequence[ChatMessage]) -> bool:
    """Say whether messages hold a prompt that is not terse, and more, so that they hardly recur by chance."""
    return any(map(_is_long_prompt, run)) and len({each.text for each in run}) > 1


def _is_long_prompt(message: ChatMessage) -> bool:
    return message.role == "user" and len(message.text.encode()) > _TERSE_BYTES


def _is_commonplace(message: ChatMessage) -> bool:
    """Say whether a message is so plain, like "yes", that saying it again brings nothing forgotten back."""
    words = re.findall(r"\w+", message.text.lower())
    return len(message.text.encode()) <= _TERSE_BYTES and all(each.isalpha() and is_common(each) for each in words)
