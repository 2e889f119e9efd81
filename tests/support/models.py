"""Doubles for models, in process and behind Ollama's HTTP API."""

import json
import re
import socket
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from betterdb.core.records import Generation
from betterdb.providers.models import unit_rows
from betterdb.text.terms import terms

NOTES = {
    "gist": "Moved invoices to integer cents",
    "outcome": "Totals are whole numbers, so they add up.",
    "decisions": [{"text": "Use integer cents", "status": "done"}, {"text": "Use Decimal", "status": "rejected"}],
    "patterns": ["Round tax once"],
    "problems_solved": [{"problem": "Totals were off", "resolution": "No more floats"}],
    "open_threads": ["Convert the refunds table"],
}


def cited(prompt, text, kind="decision", **more):
    """A fact that cites the turn of the prompt which shares most words with it."""
    turns = re.findall(r"^\[(\d+)\] \w+: (.*)", prompt, re.MULTILINE)
    number, said = max(turns, key=lambda turn: len(set(terms(turn[1])) & set(terms(text))), default=(0, ""))
    return {"turn": int(number), "quote": " ".join(said.split()[:4]), "text": text, "kind": kind} | more


def notes_on(prompt):
    facts = [cited(prompt, "Use integer cents"), cited(prompt, "Round tax once", "pattern")]
    return json.dumps(NOTES | {"facts": facts})


def word_vector(text, dim):
    """Texts that share words land close together."""
    vector = np.full(dim, 0.01)
    for term in terms(text):
        vector[zlib.crc32(term.encode()) % dim] += 1
    return vector


class WordEmbedder:
    batch_size = 4

    def __init__(self, model="words", dim=64):
        self.generation = Generation(number=0, provider="ollama", model=model, digest=model, dim=dim)

    def identify(self):
        return self.generation

    def embed(self, texts):
        return unit_rows([word_vector(text, self.generation.dim) for text in texts], len(texts))


class ScriptedChat:
    """Gives `replies` in turn, and then good notes."""

    name = "scripted"
    stretch_tokens = 2_000

    def __init__(self):
        self.replies = []
        self.prompts = []

    def check(self):
        pass

    def complete(self, instructions, text, schema, temperature):
        self.prompts.append(text)
        return self.replies.pop(0) if self.replies else notes_on(text)


def closed_port():
    """Return a socket that holds a port on which nothing listens."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


class StandInOllama:
    """`models` maps a name to its width, or to None for a chat model. `fault` may give a status or a reply."""

    def __init__(self):
        self.models = {"words:latest": 64, "chat:latest": None}
        self.listed = {}
        self.requests = []
        self.fault = lambda path, body: None
        self.port = 0
        self._server = None
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        ollama = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                ollama.requests.append((self.path, body, dict(self.headers)))
                status, reply = ollama._answer(self.path, body)
                raw = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(raw)))
                self.end_headers()
                self.wfile.write(raw)

            do_GET = do_HEAD = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def _answer(self, path, body):
        if fault := self.fault(path, body):
            return fault if isinstance(fault, tuple) else (fault, {"error": "injected"})
        if path == "/api/tags":
            return 200, {"models": [{"name": name, "digest": name, **self.listed} for name in self.models]}
        name = body["model"] if ":" in body["model"] else f"{body['model']}:latest"
        if name not in self.models:
            return 404, {"error": "model not found"}
        dim = self.models[name]
        if path == "/api/show":
            return 200, {"capabilities": ["embedding" if dim else "completion"], "model_info": {}}
        if path == "/api/embed":
            return 200, {"embeddings": [word_vector(text, dim).tolist() for text in body["input"]]}
        content = notes_on(body["messages"][-1]["content"])
        return 200, {"message": {"role": "assistant", "content": content}, "done_reason": "stop"}
