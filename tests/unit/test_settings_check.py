"""What follows when a caller's settings are not those of the running service."""

import json

import pytest

from betterdb.frontends.settings_check import compare_settings
from betterdb.host.home import Home
from betterdb.host.service_info import write_service_info

STORE, CHAT = {"BETTERDB_VALKEY_URL": "unix:///none"}, {"BETTERDB_SUMMARIZE_MODEL": "small"}
OTHER_CHAT, KEY = {"BETTERDB_SUMMARIZE_MODEL": "large"}, {"BETTERDB_EMBED_API_KEY": "key"}


def action(folder, service, caller, *, saved_since=None, arguments=()):
    home = Home.at(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", ["service", *arguments])
        for name, value in service.items():
            patch.setenv(name, value)
        write_service_info(home, home.settings())
    home.settings_file.write_text(json.dumps(saved_since or {}))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in caller.items():
            patch.setenv(name, value)
        difference = compare_settings(home)
    return difference and difference.action


@pytest.mark.parametrize(
    ("service", "caller", "expected"),
    [
        (STORE, STORE, None),
        ({}, STORE, "refuse"),
        (STORE, {}, "refuse"),
        (CHAT, {}, None),
        ({}, CHAT, "restart"),
        (CHAT, CHAT | KEY, "restart"),
        (CHAT, OTHER_CHAT, "refuse"),
        (CHAT, KEY, "refuse"),
        ({}, {"BETTERDB_TOKEN_BUDGET": "500"}, "tell"),
    ],
)
def test_variables(tmp_path, service, caller, expected):
    assert action(tmp_path, service, caller) == expected


def test_a_changed_file_restarts_the_service(tmp_path):
    assert action(tmp_path, {}, {}, saved_since=STORE) == "restart"


def test_a_team_server_is_never_restarted(tmp_path):
    assert action(tmp_path, {}, CHAT, arguments=["127.0.0.1", "0"]) == "refuse"
