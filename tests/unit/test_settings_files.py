"""`install` and `uninstall` keep a client's settings as their owner saved them."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betterdb.clients.installers import changes, entries
from betterdb.clients.installers.documents import read_document
from betterdb.clients.table import known_clients
from betterdb.core import commented_json, json_editing
from betterdb.core.errors import InputError
from betterdb.host.home import Home

COMMENTED = """\
// Mine
{
    "url": "https://example.com/*a*/", // not a comment in there
    /* for now,
       "old": true, */
    "size": 1.50,
    "names": ["Größe", "\\u00e9",],
    "other": {"a": 1} // the last
}
"""
TRAILING = '{\n\t"theme": "dark",\n\t"list": [\n\t\t1,\n\t],\n}'


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Home.at(tmp_path / "data")


def make(steps):
    for change in steps:
        change.make(back_up=False)


@pytest.mark.parametrize("name", known_clients())
@pytest.mark.parametrize(
    "text", [COMMENTED, "\ufeff" + COMMENTED.replace("\n", "\r\n"), TRAILING, '{"a":1}', "{ // soon\n}\n"]
)
def test_a_file_is_the_same_to_the_byte_after_install_and_uninstall(home, name, text):
    client = known_clients()[name]
    if client.servers_file.suffix == ".toml":
        text = '\ufeff# Mine\r\nmodel = "big"  # for now\r\n\r\n[tui]\r\nanimations = false\r\n'
    client.servers_file.parent.mkdir(parents=True, exist_ok=True)
    client.servers_file.write_bytes(text.encode())

    make(changes.installing(client, home))
    installed = client.servers_file.read_bytes().decode()
    assert entries.is_our_server(entries.find_server(read_document(client.servers_file), client))
    assert all(comment in installed for comment in re.findall(r"(?:// |# )[^\r\n]*", text))
    assert installed.count("\r\n") == (installed.count("\n") if "\r\n" in text else 0)
    assert not any(change.is_needed() for change in changes.installing(client, home))
    make(changes.uninstalling(client, home))

    assert client.servers_file.read_bytes().decode().rstrip() == text.rstrip()


def test_comments_outlive_the_entries_that_they_stood_in():
    text = '{\n  "a": { // one\n    "b": 1 /* two */\n  }, // three\n  "c": 2\n}'

    assert json_editing.edited(text, {"c": 2}) == '{\n  // one\n  /* two */\n  // three\n  "c": 2\n}'
    assert json_editing.edited("// Nothing yet", {"a": 1}) == '// Nothing yet\n{\n  "a": 1\n}\n'


def test_a_mistake_is_named_by_its_line(tmp_path):
    (path := tmp_path / "settings.json").write_text('/* one\ntwo */ {\n  "a": 1\n  "b": 2\n}')

    with pytest.raises(InputError, match="line 4 column 3"):
        read_document(path)


KEYS = st.sampled_from(["a", "b", "//", "/*"])
VALUES = st.recursive(
    st.sampled_from([2, None, "x//y", ",]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)


@given(OBJECTS, OBJECTS, st.randoms(use_true_random=True))
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
def test_any_change_to_any_layout_gives_the_wanted_value(old, new, random):
    def spaced(token):
        comma = "," if token[2] and token[2] in "]}" and not token[1] and random.random() < 0.3 else ""
        fillers = ("", "", " ", "\n  ", ' // it\'s "a", }\n', "/* [ */")
        return comma + "".join(each + random.choice(fillers) for each in token.groups() if each)

    text = re.sub(r'([\[{])?((?(1)[\]}]?|(?:"[^"]*"|\w+|\S)))', spaced, json.dumps(old))

    assert commented_json.loads(text) == old
    assert json_editing.edited(text, old) == text
    assert commented_json.loads(json_editing.edited(text, new)) == new
