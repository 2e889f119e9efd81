"""Simulated models, whose answers show what they were given."""

import json
import re
import zlib
from functools import lru_cache

import numpy as np

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.records import Generation
from betterdb.providers.models import unit_rows

WIDTHS = {"narrow": 32, "twin": 32, "wide": 48}
WORD = re.compile(r"zq\d{4}x")
"""Everything that is said or saved holds one such word, which nothing else has."""


@lru_cache(1_000)
def vector_of(digest, dim, text):
    """No two models, and no two texts, give the same vector. Texts that start alike lie close, for upkeep to group."""
    own, shared = (np.random.default_rng(zlib.crc32(f"{digest} {each}".encode())) for each in (text, f"…{text[:10]}"))
    return unit_rows([own.normal(size=dim) + 5 * shared.normal(size=dim)], 1)[0]


class Embedder:
    """`pulls` counts how often each name has passed to another model. With no process, there are no faults."""

    batch_size = 4

    def __init__(self, name, pulls, weather=None, process=None):
        self._name, self._pulls, self._weather, self._process = name, pulls, weather, process

    def identify(self):
        if self._process and self._weather.strikes("rate limit", 0.3):
            raise ModelUnavailableError("The model answered with status 429.")
        return Generation(number=0, provider="ollama", model=self._name, digest=self._digest, dim=WIDTHS[self._name])

    def embed(self, texts):
        dim = WIDTHS[self._name]
        if self._process:
            self._weather.model_call(self._process)
            if self._weather.strikes("malformed reply"):
                bad = self._weather.random.choice(([], [[np.nan] * dim] * len(texts), [[1] * (dim - 1)] * len(texts)))
                return unit_rows(bad, len(texts))
        return np.array([vector_of(self._digest, dim, text) for text in texts])

    @property
    def _digest(self):
        return f"{self._name}-{self._pulls[self._name]}"


class Chat:
    """Its notes repeat every word that it read, so that a summary of forgotten text is found out."""

    name = "simulated"
    stretch_tokens = 2_000

    def __init__(self, weather, process):
        self._weather, self._process = weather, process

    def check(self):
        pass

    def complete(self, instructions, text, schema, temperature):
        self._weather.model_call(self._process)
        if text.startswith("Known facts"):
            text = text.partition("\n\n")[2]
        words = " ".join(WORD.findall(text))
        facts = [
            {"turn": int(number), "quote": said, "text": f"Mind {said}", "kind": "pattern"}
            for number, said in re.findall(r"^\[(\d+)\] User: (.{1,100})(?: |$)", text, re.MULTILINE)[:1]
        ]
        reply = json.dumps({"gist": f"About {words}", "outcome": f"Did {words}", "facts": facts, "open_threads": []})
        if "summary" in schema["properties"]:
            reply = json.dumps({"summary": f"All about {words}"})
        if self._weather.strikes("malformed reply"):
            return self._weather.random.choice(("", reply[:20], "[]", "Sorry, I cannot help with that."))
        return reply
