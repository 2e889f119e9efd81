"""The Ollama adapter and the choice of embedder, against a stand-in server."""

import sys

import pytest

from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.settings import Settings
from betterdb.providers.choice import Models
from betterdb.providers.ollama import OllamaChat, OllamaEmbedder, full_url


def test_ollamas_default_model_is_chosen_if_it_is_there_and_the_builtin_one_if_not(ollama):
    models = Models.from_settings(Settings(ollama_url=ollama.url))
    assert models.choose().provider == "builtin"

    ollama.models["mxbai-embed-large:latest"] = 1024
    chosen = models.choose()

    assert (chosen.model, chosen.dim) == ("mxbai-embed-large", 1024)
    assert chosen.query_prefix.startswith("Represent this sentence")


@pytest.mark.parametrize(("model", "remedy"), [("absent", "ollama pull absent"), ("chat", "no embedding model")])
def test_a_configured_embedder_is_waited_for_and_never_replaced(ollama, model, remedy):
    with pytest.raises(ModelUnavailableError, match=remedy):
        Models.from_settings(Settings(ollama_url=ollama.url, embed_model=model)).choose()


def test_a_text_that_is_too_long_is_split_and_not_truncated(ollama):
    ollama.fault = lambda path, body: 400 if any(len(text) > 300 for text in body["input"]) else None

    vectors = OllamaEmbedder(ollama.url, "words").embed(["short", "start " * 100 + "finish " * 100, "finish"])

    assert vectors[1] @ vectors[2] > 0.5
    assert all(body["truncate"] is False for _, body, _ in ollama.requests)


def test_an_error_is_the_inputs_fault_only_if_the_server_manages_another_input(ollama):
    embedder = OllamaEmbedder(ollama.url, "words")
    ollama.fault = lambda path, body: 500 if "poison" in body["input"] else None
    with pytest.raises(ModelReplyError):
        embedder.embed(["poison"])

    for status in (500, 503):
        ollama.fault = lambda path, body, status=status: status
        with pytest.raises(ModelUnavailableError):
            embedder.embed(["poison"])


def test_text_goes_to_no_proxy_with_no_stray_key_and_to_no_model_that_is_secretly_remote(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "stray")
    monkeypatch.setenv("HTTP_PROXY", ollama.url)
    chat = OllamaChat(ollama.url, "chat")
    chat.complete("Take notes", "Text", {}, 0)
    assert [path for path, _, _ in ollama.requests] == ["/api/tags", "/api/chat"]  # a proxy would see whole URLs
    assert "stray" not in repr(ollama.requests)

    ollama.listed = {"remote_host": "https://models.example"}
    with pytest.raises(ModelUnavailableError, match="another machine"):
        chat.complete("Take notes", "Text", {}, 0)


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("box", "http://box:11434"),
        ("box:1234", "http://box:1234"),
        (":1234", "http://127.0.0.1:1234"),
        ("[::1]", "http://[::1]:11434"),
        ("box/path/", "http://box:11434/path"),
        ("http://box", "http://box"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ('"0.0.0.0:1234"', "http://127.0.0.1:1234"),
        ("::", "http://[::1]:11434"),
        ("https://ann:secret@box:8443/", "https://box:8443"),
    ],
)
def test_an_address_is_completed_as_ollamas_own_tools_do(address, url):
    assert full_url(address) == url


@pytest.mark.parametrize("address", ["box:port", "http://[::1", "ftp://box"])
def test_an_address_that_cannot_work_is_an_outage_that_names_its_setting(address):
    models = Models.from_settings(Settings(ollama_url=address))
    for attempt in (models.choose, models.chat.check):
        with pytest.raises(ModelUnavailableError, match="BETTERDB_OLLAMA_URL"):
            attempt()


def test_ollama_host_is_used_unless_our_own_setting_is_there(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{ollama.port}")
    assert Models.from_settings(Settings(embed_model="words")).choose().dim == 64

    monkeypatch.setenv("OLLAMA_HOST", "box.invalid")
    assert Models.from_settings(Settings()).remote_ollama_url() == "http://box.invalid:11434"
    assert Models.from_settings(Settings(ollama_url=ollama.url)).remote_ollama_url() is None


@pytest.mark.parametrize("status", [400, 500])
def test_a_runner_that_is_back_for_the_trivial_request_puts_no_blame_on_the_text(ollama, status):
    faults = iter([(status, {"error": "EOF"})])
    ollama.fault = lambda path, body: next(faults, None)

    assert OllamaEmbedder(ollama.url, "words").embed(["a good memory"]).shape == (1, 64)


@pytest.mark.parametrize(("error", "spared"), [("EOF", None), ("connect: connection refused", ["test"])])
def test_a_dead_runner_is_an_outage(ollama, error, spared):
    ollama.fault = lambda path, body: body["input"] != spared and (400, {"error": error})

    with pytest.raises(ModelUnavailableError):
        OllamaEmbedder(ollama.url, "words").embed(["a good memory"])


def test_without_onnx_runtime_the_builtin_embedder_names_the_way_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)

    with pytest.raises(ModelUnavailableError, match=r"Python 3\.13.*ollama pull"):
        Models.from_settings(Settings(embed_provider="builtin")).choose()
