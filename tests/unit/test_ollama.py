"""The Ollama adapter and the choice of embedder, against a stand-in server."""

import pytest

from betterdb.core.errors import InputError, ModelReplyError, ModelUnavailableError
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
        ("https://ann:secret@box:8443/", "https://box:8443"),
    ],
)
def test_an_address_is_completed_as_ollamas_own_tools_do(address, url):
    assert full_url(address) == url


def test_an_address_that_cannot_work_names_its_setting():
    with pytest.raises(InputError, match="BETTERDB_OLLAMA_URL"):
        full_url("box:port")
