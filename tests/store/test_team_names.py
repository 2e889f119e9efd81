"""A team's project is found by its name."""

import itertools

import pytest
from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id, owner_id
from betterdb.core.records import ProjectLocation, Visibility
from betterdb.memories.remembering import remember
from betterdb.store.team_projects import find_team_project, team_project, team_project_id

ADA, BOB, BOT, RIVAL = owner_id("acme", "ada"), owner_id("acme", "bob"), owner_id("acme", ""), owner_id("rival", "")
NAME = ProjectLocation(name="Shop")
CLONE = ProjectLocation(name="checkout", path="/checkout", clone="1", remote="example.com/acme/shop")
FOLDER = ProjectLocation(name="shop", path="/shop")


def save(store, owner, location):
    project = team_project(store, owner, location)
    remember(store, f"{owner} likes tea", ProjectLocation(name=project.pk), owner=owner, kind="decision")
    return project


def counts(store, owner):
    found = store.memories.counts(Visibility(project=None, owner=owner))
    return {project: count for project, count in found.items() if count}


@pytest.mark.parametrize("machine", [CLONE, FOLDER])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_name_and_a_checkout_make_one_project_in_any_order(pipeline, machine, order):
    store, writers = pipeline.store, [(BOT, NAME), (ADA, machine), (BOB, NAME)]
    rivals = save(store, RIVAL, NAME)
    ids = [save(store, *writers[at]).pk for at in order]

    (shop,) = {find_team_project(store, owner, location).pk for owner, location in writers}
    assert {each.pk for each in store.catalog.projects()} == {shop, rivals.pk}
    assert [counts(store, owner) for owner in (BOT, ADA, BOB, RIVAL)] == [{shop: 1}] * 3 + [{rivals.pk: 1}]
    assert {store.catalog.find(ProjectLocation(name=id)).pk for id in ids} == {shop}  # as queued items name it


@pytest.mark.parametrize(("owner", "location"), [(ADA, NAME), (ADA, CLONE), (BOT, NAME)])
def test_a_second_project_of_0_1_0_is_joined_at_the_next_call(pipeline, owner, location):
    store = pipeline.store
    shop = save(store, ADA, CLONE)
    remember(
        store,
        "The bot's note",
        ProjectLocation(name="shop", path=derive_id(BOT, "name", "shop")),
        owner=BOT,
        kind="decision",
    )

    assert find_team_project(store, owner, location) == shop
    assert (store.catalog.projects(), counts(store, BOT)) == ([shop], {shop.pk: 1})


def test_two_repositories_of_one_name_stay_apart(pipeline):
    store = pipeline.store
    assert find_team_project(store, BOT, NAME) is None
    adas = save(store, ADA, CLONE)
    bobs = save(store, BOB, ProjectLocation(name="shop", path="/shop", remote="example.com/other/shop"))

    assert [team_project(store, owner, NAME) for owner in (ADA, BOB)] == [adas, bobs]
    assert team_project(store, BOT, ProjectLocation(name=bobs.pk)) == bobs
    assert find_team_project(store, RIVAL, ProjectLocation(name=bobs.pk)) is None
    with pytest.raises(InputError, match="by its id"):
        team_project(store, BOT, NAME)


@pytest.mark.parametrize("location", [CLONE, FOLDER, replace(FOLDER, clone="1"), replace(CLONE, clone="")])
def test_a_known_checkout_is_found_with_one_read(pipeline, monkeypatch, location):
    store, commands = pipeline.store, []
    project, call = save(store, ADA, location), store.database.call
    monkeypatch.setattr(store.database, "call", lambda *command: commands.append(command[0]) or call(*command))

    assert (team_project_id(store, ADA, location, may_create=False), commands) == (project.pk, ["HMGET"])


def test_a_request_notices_a_new_clone_a_new_remote_and_a_project_to_join(pipeline):
    store = pipeline.store

    def id_of(owner, location):
        return team_project_id(store, owner, location, may_create=False)

    shop, local = save(store, ADA, CLONE).pk, save(store, BOB, ProjectLocation(name="x", path="/x", clone="1")).pk
    assert id_of(BOB, CLONE) == shop != local
    assert counts(store, BOB) == {shop: 1}
    assert id_of(BOB, replace(CLONE, remote="example.com/acme/store")) == id_of(ADA, CLONE) == shop
    assert id_of(RIVAL, CLONE) not in (shop, None)
    assert id_of(ADA, ProjectLocation(name="unknown")) is None
