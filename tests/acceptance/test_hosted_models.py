"""The OpenAI-compatible, OpenRouter and Anthropic providers, against a mock on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from betterdb.core.errors import InputError, ModelReplyError, ModelUnavailableError
from betterdb.core.notes import Notes
from betterdb.core.records import Generation
from betterdb.core.settings import parse_settings
from betterdb.host import http
from betterdb.providers import hosted
from betterdb.providers.asking import ask
from betterdb.providers.choice import Models
from betterdb.providers.hosted_endpoint import HostedEndpoint
from tests.support.models import NOTES, closed_port, notes_on, word_vector
from tests.support.transcripts import append, plain

KEY = "-".join(("sk", "made", "up", "0123456789"))


class Api(BaseHTTPRequestHandler):
    """`server.replies` holds a status, a body and headers for each of the next requests."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, body, self.headers))
        status, reply, headers = self.server.replies.pop(0) if self.server.replies else (*self._answer(body), {})
        raw = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(raw)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(raw)

    def _answer(self, body):
        if self.path == "/v1/messages":
            text = notes_on(body["messages"][-1]["content"]).replace('"done"', '"Done"')
            return 200, {"stop_reason": "end_turn", "content": [{"type": "thinking"}, {"type": "text", "text": text}]}
        if self.path == "/v1/chat/completions":
            message = {"content": notes_on(body["messages"][-1]["content"])}
            return 200, {"choices": [{"finish_reason": "stop", "message": message}]}
        if not all(0 < len(text) <= 500 for text in body["input"]):
            return 400, {"error": {"message": "too long or empty"}}
        rows = [{"index": at, "embedding": word_vector(text, 64).tolist()} for at, text in enumerate(body["input"])]
        return 200, {"data": rows[::-1]}

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    """It also stands at each maker's address, so that no test can reach a real one."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    server.requests, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for provider in hosted.URLS:
        monkeypatch.setitem(hosted.URLS, provider, server.url)
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"{KEY}-{provider}")
    yield server
    server.shutdown()
    server.server_close()


def models(**values):
    return Models.from_settings(parse_settings({f"BETTERDB_{name.upper()}": value for name, value in values.items()}))


def notes(chat):
    return ask(chat, "Take notes", "A conversation", Notes)


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("openai", {"response_format", "max_completion_tokens"}),
        ("openrouter", {"response_format", "max_tokens", "provider"}),
        ("anthropic", {"output_config", "max_tokens", "system"}),
    ],
)
def test_each_provider_is_asked_in_its_own_way(api, provider, fields):
    assert notes(models(summarize_provider=provider, summarize_model="m").chat).decisions[0].status == "done"

    ((_, body, headers),) = api.requests
    assert body.keys() == {"model", "messages", *fields}
    assert not any(bound in json.dumps(body) for bound in ("maxLength", "minLength", "maxItems"))
    assert headers["Authorization"] == f"Bearer {KEY}-{provider}"


def test_an_own_server_gets_the_bounds_and_is_reached_on_loopback_without_the_proxy(api, monkeypatch):
    monkeypatch.setitem(hosted.URLS, "openai", f"{api.url}/maker")
    monkeypatch.setenv("http_proxy", api.url)
    monkeypatch.setenv("no_proxy", "")

    notes(models(summarize_provider="openai", summarize_model="m", summarize_url=api.url).chat)

    ((path, body, _),) = api.requests
    assert path == "/v1/chat/completions"  # a proxy would see the whole URL
    assert "maxLength" in json.dumps(body) and "maxItems" in json.dumps(body)


def test_a_text_that_llama_cpp_finds_too_large_is_split(api):
    chosen = models(embed_provider="openai")
    embedder = chosen.embedder(chosen.choose())
    api.replies.append((500, {"error": {"code": 500, "message": "input is too large to process"}}, {}))

    assert embedder.embed(["ledger " * 40]).shape == (1, 64)


def test_keys_in_the_environment_and_an_ollama_outage_send_nothing(api):
    unset = models(ollama_url=api.url.replace("/v1", "/absent"), embed_model="m", embed_url=api.url)
    theirs = Generation(number=1, provider="openai", model="m", digest="", dim=64)

    for attempt in (unset.choose, lambda: notes(unset.chat), lambda: unset.embedder(theirs)):
        with pytest.raises(ModelUnavailableError):
            attempt()
    assert api.requests == []


def test_a_makers_key_goes_to_no_other_address(api, monkeypatch):
    monkeypatch.setitem(hosted.URLS, "openai", f"{api.url}/maker")
    notes(models(summarize_provider="openai", summarize_model="m", summarize_url=api.url).chat)

    assert "Authorization" not in api.requests[0][2]


def test_embeddings_keep_their_order_and_long_and_empty_texts_get_one(api):
    chosen = models(embed_provider="openai", embed_batch_size=2)
    texts = ["tax rounding", "mail relay", "", "ledger " * 400, "staging port"]

    vectors = chosen.embedder(chosen.choose()).embed(texts)

    assert [int(each.argmax()) for each in vectors] == [int(word_vector(text, 64).argmax()) for text in texts]
    assert max(len(body["input"]) for _, body, _ in api.requests) == 2


@pytest.mark.parametrize(
    ("status", "error", "headers", "wait_s", "says"),
    [
        (429, {}, {"Retry-After": 30}, 30, "tried again"),
        (429, {}, {"retry-after-ms": 2_500}, 2.5, "tried again"),
        (503, {}, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, 3_600, "tried again"),
        (529, {}, {}, 1, "tried again"),
        (200, {"code": 502}, {}, 1, "502"),
        (429, {"type": "insufficient_quota"}, {}, 300, "out of credit"),
        (402, {}, {}, 300, "out of credit"),
        (401, {"message": f"Wrong key {KEY}"}, {}, 300, "X_API_KEY"),
        (404, {}, {}, 1, "X_MODEL"),
        (307, {}, {"Location": "/v1/embeddings"}, 1, "X_URL"),
    ],
)
def test_an_endpoint_is_left_alone_for_as_long_as_it_asks(api, status, error, headers, wait_s, says):
    now = [0.0]
    endpoint = HostedEndpoint(api.url, KEY, "X", needs_key=True, clock=lambda: now[0])
    embedder = hosted.OpenAIEmbedder(endpoint, "m", 8, "openai")
    api.replies = [(status, {"error": error}, headers)]

    for now[0] in (0, wait_s - 0.1):
        with pytest.raises(ModelUnavailableError, match=says) as caught:
            embedder.embed(["text"])
        assert KEY not in str(caught.value)
    assert len(api.requests) == 1
    now[0] = wait_s
    assert embedder.embed(["text"]).shape == (1, 64)


@pytest.mark.parametrize(
    ("provider", "status", "reply"),
    [
        ("openai", 200, {"choices": [{"finish_reason": "length", "message": {"content": "{"}}]}),
        ("openai", 200, {"choices": [{"finish_reason": "stop", "message": {"content": "", "refusal": "No"}}]}),
        ("openrouter", 200, []),
        ("openrouter", 403, {"error": {"message": "flagged"}}),
        ("anthropic", 200, {"stop_reason": "refusal", "content": [{"type": "text", "text": json.dumps(NOTES)}]}),
    ],
)
def test_a_bad_reply_is_blamed_on_its_item(api, provider, status, reply):
    api.replies = [(status, reply, {})]
    with pytest.raises(ModelReplyError):
        notes(models(summarize_provider=provider, summarize_model="m").chat)


def test_a_refusal_of_everything_is_an_outage(api):
    api.replies = [(400, {"error": {}}, {})] * 2
    with pytest.raises(ModelUnavailableError, match="BETTERDB_SUMMARIZE_MODEL"):
        notes(models(summarize_provider="anthropic", summarize_model="m").chat)


def test_a_hosted_chat_provider_needs_a_model():
    with pytest.raises(InputError, match="BETTERDB_SUMMARIZE_MODEL"):
        models(summarize_provider="anthropic")


@pytest.mark.parametrize("reason", ["eos", "end_turn", "STOP", None])
def test_a_whole_reply_is_taken_whatever_its_finish_reason_and_is_held_to_the_bounds(api, reason):
    content = json.dumps(NOTES | {"patterns": list("abcdefg")})
    api.replies = [(200, {"choices": [{"finish_reason": reason, "message": {"content": content}}]}, {})]

    assert notes(models(summarize_provider="openai", summarize_model="m").chat).patterns == ("a", "b", "c")


@pytest.mark.parametrize("message", ["Request too large for m", "Tokens per minute: Limit 300, Requested 900."])
def test_a_request_that_is_over_the_whole_quota_is_split_or_blamed(api, message):
    chosen = models(embed_provider="openai", summarize_provider="openai", summarize_model="m")
    embedder = chosen.embedder(chosen.choose())
    too_large = (429, {"error": {"message": message}}, {"Retry-After": 30})

    api.replies = [too_large]
    assert embedder.embed(["one", "two"]).shape == (2, 64)
    assert [body["input"] for _, body, _ in api.requests[-2:]] == [["one"], ["two"]]
    api.replies = [too_large]
    with pytest.raises(ModelReplyError, match="too large"):
        notes(chosen.chat)


@pytest.mark.parametrize(("refusals", "form"), [(2, {"type": "json_object"}), (4, None)])
@pytest.mark.parametrize("status", [400, 404, 500])
def test_a_server_with_no_schemas_is_asked_in_a_plainer_form_from_then_on(api, status, refusals, form):
    api.replies = [(status, {"error": {"message": "This response_format is unknown"}}, {})] * refusals
    chat = models(summarize_provider="openai", summarize_model="m").chat

    assert notes(chat).gist == notes(chat).gist == NOTES["gist"]
    assert [body.get("response_format") for _, body, _ in api.requests[refusals:]] == [form, form]
    assert "open_threads" in api.requests[-1][1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("variables", "url", "says"),
    [
        ({"all_proxy": "socks5://HERE"}, "https://HERE", "proxy|reached"),
        ({"https_proxy": "gopher://HERE"}, "https://HERE", "https_proxy"),
        ({"https_proxy": "http://127.0.0.1:port"}, "https://HERE", "https_proxy"),
        ({"all_proxy": "gopher://HERE", "no_proxy": "::1/128,127.0.0.1"}, "https://HERE", "reached"),
        ({"SSL_CERT_FILE": "absent.pem"}, "https://HERE", "SSL_CERT_FILE"),
        ({}, "HERE/v1", "_URL is not valid"),
        ({}, "http://[::1", "_URL is not valid"),
    ],
)
def test_a_bad_proxy_certificate_or_address_is_only_that_models_outage(monkeypatch, variables, url, says):
    monkeypatch.setattr(http, "is_this_machine", lambda host: False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with closed_port() as nobody:
        here = f"127.0.0.1:{nobody.getsockname()[1]}"
        for name, value in variables.items():
            monkeypatch.setenv(name, value.replace("HERE", here))
        url = url.replace("HERE", here)
        chosen = models(
            embed_provider="openai", embed_url=url, summarize_provider="openai", summarize_url=url, summarize_model="m"
        )
        for attempt in (chosen.choose, lambda: notes(chosen.chat)):
            with pytest.raises(ModelUnavailableError, match=says):
                attempt()


def test_the_product_works_through_providers_and_keeps_no_key(api, product, tmp_path):
    product.set(embed_provider="openai", embed_url=api.url, embed_api_key=KEY, summarize_api_key=KEY)
    product.set(summarize_provider="anthropic", summarize_model="m", summarize_url=api.url)

    product.run("ingest", append(tmp_path / "talk.jsonl", plain("Move to integer cents", "Done.")), "--wait")

    status = product.json("status")
    assert (status["embed_dim"], status["unembedded"], status["unsummarized"]) == (64, 0, 0)
    assert "Use integer cents" in product.texts("integer cents")
    assert KEY not in json.dumps(status) and product.files_holding(KEY) == []
