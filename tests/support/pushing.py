"""Pushes items as a producer does, and reads back what was stored."""

import json

from betterdb.ingest.storing import store_next


def enqueue(pipeline, said, **meta):
    """Queue a flat transcript, or a list of messages."""
    item = {"transcript" if isinstance(said, str) else "messages": said, "meta": meta}
    pipeline.store.database.call("RPUSH", "betterdb:ingest_queue", json.dumps(item))


def push(pipeline, said, **meta):
    enqueue(pipeline, said, **meta)
    pipeline.run(store_next)


def chat(*texts):
    """Make messages of a user and an assistant who take turns."""
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def stored_turns(pipeline, session="s"):
    [conversation] = [each for each in pipeline.store.catalog.every_conversation() if each.session_id == session]
    return list(pipeline.store.turns.all(conversation.pk))


def stored(pipeline, session="s"):
    return [turn.text for turn in stored_turns(pipeline, session)]


def failures(pipeline):
    return list(pipeline.store.backlogs["store"].failures(20).values())
