"""Seeded properties of the readers, redaction and passage cutting."""

import json
import string
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from betterdb.core.erased import erase_spans
from betterdb.core.errors import InputError
from betterdb.core.records import ERASED, ProjectLocation, Span, Turn
from betterdb.core.redaction import redact
from betterdb.core.strings import printable
from betterdb.ingest.reader import TranscriptReader
from betterdb.text.passages import cut
from tests.support.transcripts import assistant, plain, tool_result, tool_use, user

SHOP = ProjectLocation(name="shop")
EXAMPLES = settings(max_examples=120)

any_text = st.text(st.characters() | st.characters(categories=["Cs"]) | st.sampled_from("\r\n\u2028\0 "), max_size=40)


def read(*contents):
    """Read one file as it goes through these contents, and return its distinct turns."""
    turns, cursor = {}, None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chat.jsonl")
        for content in contents:
            path.write_bytes(content)
            reading = TranscriptReader(path, cursor, project=SHOP, fallback=SHOP)
            for batch, cursor in reading.batches():  # noqa: B007 (the last cursor is what counts)
                turns |= {turn.id: turn for turn in batch}
    return list(turns.values())


def lines(records, end="\n", **options):
    return "".join(json.dumps(record, **options) + end for record in records)


def claude_record(maker, text):
    return maker("Bash", {"command": text}) if maker is tool_use else maker(text)


transcripts = st.lists(any_text, min_size=1, max_size=6).map(lambda texts: plain(*texts)) | st.lists(
    st.builds(claude_record, st.sampled_from([user, assistant, tool_use, tool_result]), any_text),
    min_size=1,
    max_size=6,
)


@EXAMPLES
@given(transcripts, st.data())
def test_a_file_that_grows_by_any_bytes_reads_like_the_whole(records, data):
    content = lines(records, ensure_ascii=False).encode(errors="replace")
    cuts = sorted(data.draw(st.lists(st.integers(0, len(content)), max_size=4)))

    assert read(*(content[:end] for end in cuts), content) == read(content)


@EXAMPLES
@given(
    transcripts,
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \r\n\r\n", None]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_encoding_line_ends_and_the_array_form_change_nothing(records, end, encoding):
    saved = json.dumps(records, indent=2) if end is None else lines(records, end)

    assert read(saved.encode(encoding)) == read(lines(records).encode())


NAMES = ("type", "role", "content", "message", "text", "payload", "input", "name", "sessionId", "timestamp", "id")
NAMES += ("cwd", "messages", "toolCalls", "args", "command", "arguments", "output", "$set", "$rewindTo", "uuid")
WORDS = ("user", "assistant", "gemini", "text", "tool_use", "tool_result", "session_meta", "response_item", "event_msg")
WORDS += ("message", "function_call", "function_call_output", "user_message", "attachment")
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS) | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=5),
    max_leaves=12,
)
OPENINGS = [
    user("Hello"),
    *plain("Hello"),
    {"type": "session_meta", "payload": {"id": "s", "cwd": "/work/shop"}},
    {"sessionId": "s", "projectHash": "h", "startTime": "2026-03-05T10:00:00Z"},
    {"role": "user", "message": {"content": [{"type": "text", "text": "Hello"}]}},
]


@EXAMPLES
@given(st.sampled_from(OPENINGS), st.lists(st.dictionaries(st.sampled_from(NAMES), values, max_size=4), max_size=4))
def test_no_record_of_any_shape_stops_a_reader(opening, changes):
    turns = read(lines([opening, *changes, *(opening | change for change in changes)]).encode())

    assert all(turn.text == printable(turn.text) for turn in turns)


@EXAMPLES
@given(st.sampled_from([b"", b"{", b"[{", b"\xff\xfe", b"\xef\xbb\xbf"]), st.binary(max_size=60))
def test_any_bytes_give_no_turns_or_an_error_that_names_the_file(start, rest):
    try:
        assert read(start + rest) == []
    except InputError as error:
        assert "chat.jsonl" in str(error)


KEY = "PRIVATE " + "KEY-----"
FRAGMENTS = ["password", "token", "API_KEY", "=", ": ", '"', " ", "\n", " is ", "://", "u:", "@host", "Bearer ", "sk-"]
FRAGMENTS += [
    "<private>",
    "</private>",
    "<pri",
    "vate>",
    "<betterdb-memory>",
    "</betterdb-memory>",
    "\x1b[",
    "0m",
    "\r",
]
FRAGMENTS += [f"-----BEGIN {KEY}", f"-----END {KEY}", "AKIA", "A1B2C3D4E5F6G7H8", "hunter22", "curl -u ", "[REDACTED]"]
tricky_text = st.lists(st.sampled_from(FRAGMENTS) | any_text, max_size=12).map("".join)


def random_text(alphabet, length):
    return st.text(alphabet, min_size=length, max_size=length)


secrets = st.one_of(
    random_text(string.ascii_uppercase + string.digits, 16).map(lambda body: ("AKIA{}", body)),
    random_text(string.ascii_letters + string.digits, 36).map(lambda body: ("ghp" + "_{}", body)),
    random_text(string.ascii_letters, 14).map(lambda body: ("postgres://app:{}@db/shop", f"p{body}9")),
    random_text(string.ascii_letters + "+/", 64).map(lambda body: (f"-----BEGIN {KEY}\n{{}}\n-----END {KEY}", body)),
)


@settings(max_examples=500)
@given(tricky_text)
def test_cleaning_twice_changes_nothing_and_gives_printable_text(text):
    cleaned = redact(text)

    assert redact(cleaned) == cleaned == printable(cleaned)


@settings(max_examples=300)
@given(tricky_text, secrets, tricky_text)
def test_a_secret_is_redacted_whatever_surrounds_it(before, secret, after):
    shape, body = secret

    if body not in before + after:
        assert body not in redact(f"{before}  \n{shape.format(body)}\n{after}")


@EXAMPLES
@given(st.lists(st.text(string.ascii_lowercase + "äßя誤", min_size=1, max_size=12), min_size=1))
def test_plain_words_are_left_as_they_are(words):
    assert redact(" ".join(words)) == " ".join(words)


prose = st.lists(
    st.tuples(st.sampled_from(["word ", "End. ", "\n\n", "誤差。", "x", " "]), st.integers(1, 900)), max_size=5
)


@st.composite
def exchanges(draw):
    turns = []
    for position in range(draw(st.integers(1, 5))):
        text = "a" + "".join(part * times for part, times in draw(prose))
        role = draw(st.sampled_from(["user", "assistant", "error", "action"]))
        text = f"{position} {text}"  # a command that is repeated is quoted once
        turn = Turn(
            id=str(position), conversation="c", position=position, exchange=0, role=role, text=text, said_at_ms=0
        )
        if draw(st.booleans()):
            start, end = sorted(draw(st.tuples(*[st.integers(2, len(text))] * 2)))
            turn = erase_spans(turn, [Span(turn.id, start, end)], "local")
        turns.append(turn)
    return turns


@EXAMPLES
@given(exchanges())
def test_passages_quote_every_word_once_and_nothing_forgotten(turns):
    passages = cut(turns)

    spans = [piece.span for passage in passages for piece in passage.pieces]
    for turn in turns:
        quoted = "".join(turn.text[span.start : span.end] for span in spans if span.turn == turn.id)
        assert "".join(quoted.split()) == "".join(turn.text.replace(ERASED, "").split())
    assert all(0 < len(passage.text) <= 1_600 and ERASED not in passage.text + passage.context for passage in passages)
    assert len({(span.turn, span.start) for span in spans}) == len(spans)


@EXAMPLES
@given(exchanges())
def test_a_passage_keeps_its_start_when_its_exchange_grows(turns):
    def starts(some):
        return {(passage.pieces[0].turn.id, passage.pieces[0].start) for passage in cut(some)}

    assert starts(turns[:-1]) <= starts(turns)
