"""A store as the TypeScript version leaves it."""

import json

from tests.support.secrets import AWS


def typescript_store(database):
    summary = {
        "oneLineSummary": "Fixed CI",
        "decisions": ["Pin uv"],
        "problemsSolved": [{"problem": "CI red", "resolution": "Relocked"}],
        "openThreads": ["Cache wheels"],
        "filesChanged": ["uv.lock"],
    }
    later = {"oneLineSummary": f"Rotated {AWS}", "decisions": [{"text": "Drop Redis", "status": "rejected"}]}
    old = {"project": "shop", "branch": "main", "timestamp": 1772704800000, "embedding": b"\xff\xfe\0\x80"}
    new = {"namespace": "shop", "created_at": 1783504800000, "vector": b"\xff\xfe\0\x80"}
    said = {"branch": "main", "timestamp": "2026-03-05T10:00:00.000Z"}
    hashes = {
        "memory:1": old | {"summary": json.dumps(summary), "importanceScore": "0.62"},
        "memory:2": old | {"branch": "manual", "oneLineSummary": "[warning] Never force-push"},
        "memory:3": old | {"oneLineSummary": "Session recorded — summary unavailable", "summary": "{}"},
        "mem:4": new | {"content": "Fixed CI", "importance": "0.62", "source": json.dumps({"summary": summary} | said)},
        "mem:5": new | {"content": "Rotated", "source": json.dumps({"summary": later} | said)},
        "mem:6": new | {"namespace": "blog", "content": "Merged notes on drafts", "source": "summary"},
        "knowledge:shop:warning": {"project": "shop", "topic": "warning", "fact": "Never force-push"},
        "knowledge:shop:a:b": {"project": "shop", "topic": "a:b", "fact": "Tests run on two cores"},
    }
    for key, fields in hashes.items():
        database.call("HSET", f"betterdb:{key}", *(part for pair in fields.items() for part in pair))
    database.call("ZADD", "betterdb:knowledge:shop:index", 1, "warning")
