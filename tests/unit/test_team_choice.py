"""Which folders count as a project that was chosen for a team."""

import pytest

from betterdb.core.errors import AccessError
from betterdb.core.operations.base import Request
from betterdb.core.operations.team import MEMBERSHIP
from betterdb.core.records import ProjectLocation
from betterdb.git.locations import locate
from betterdb.host.home import Home
from betterdb.service.team.choice import covers
from betterdb.service.team.client import Link, TeamClient
from tests.support.transcripts import git, repository


@pytest.mark.parametrize("remote", ["git@example.com:acme/shop.git", None])
def test_clones_and_worktrees_count_and_namesakes_and_nested_repositories_do_not(tmp_path, remote):
    shop = repository(tmp_path / "shop", remote)
    git(shop, "worktree", "add", str(tmp_path / "fix"))
    git(tmp_path, "clone", str(shop), "copy")
    others = [repository(tmp_path / "own" / "shop"), repository(shop / "diary", "git@example.com:acme/shop-notes.git")]

    chosen = locate(str(shop))

    assert all(covers(chosen, locate(str(tmp_path / name))) for name in ("shop", "shop/gone", "fix", "copy"))
    assert not any(covers(chosen, locate(str(folder))) for folder in (*others, tmp_path))


def test_a_bare_name_comes_to_mean_one_folder(tmp_path):
    home = Home.at(tmp_path)
    first, second = (locate(str(repository(tmp_path / name / "shop"))) for name in "ab")

    assert TeamClient(home, Link("http://127.0.0.1:1", "t", projects=(ProjectLocation(name="shop"),))).takes(first)

    assert [TeamClient.saved(home).takes(each) for each in (second, first)] == [False, True]


def test_a_saved_token_is_not_sent_in_clear_text(tmp_path):
    client = TeamClient(Home.at(tmp_path), Link("http://team.invalid", "t"))
    client._http.close()  # nothing can leave, whatever the check does

    with pytest.raises(AccessError, match="--allow-http"):
        client.call(MEMBERSHIP, Request())
