"""A conversation whose agent changes folder."""

import subprocess

import pytest

from tests.support.transcripts import SESSION, append, assistant, tool_use, user


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    made = {name: tmp_path / name for name in ("home/web", "home/web/src", "home/api", "home/diary", "scratch")}
    for folder in made.values():
        folder.mkdir(parents=True)
    for name in ("home/web", "home/api"):
        subprocess.run(["git", "init", "-q", made[name]], check=True)
    return {folder.name: str(folder) for folder in made.values()}


def said_in(pipeline, project):
    return " ".join(each.text for each in pipeline.store.memories.newest(pipeline.visibility(project), ["passage"], 99))


def test_each_turn_is_found_in_the_project_that_it_was_said_in(pipeline, folders, tmp_path):
    stays = {"web": "walrus", "src": "otter", "scratch": "heron", "api": "numbat", "diary": "quokka"}
    records = [user(f"About the {word}", cwd=folders[name]) for name, word in stays.items()]
    records += [user("Back to the badger", cwd=folders["web"]), assistant("Done", cwd=folders["web"])]
    path = append(tmp_path / f"{SESSION}.jsonl", records)

    pipeline.ingest(path)

    words = [*stays.values(), "badger"]
    found = {name: [word for word in words if word in said_in(pipeline, name)] for name in ("web", "api", "diary")}
    assert found == {"web": ["walrus", "otter", "heron", "badger"], "api": ["numbat"], "diary": ["quokka"]}
    assert {each.session_id for each in pipeline.memories()} == {SESSION}


def test_a_file_is_named_from_the_root_of_the_repository_that_the_agent_moved_to(pipeline, folders, tmp_path):
    edit = tool_use("Edit", {"file_path": f"{folders['api']}/routes.py"}, cwd=folders["api"])
    path = append(tmp_path / f"{SESSION}.jsonl", [user("Add the route", cwd=folders["web"]), edit])

    pipeline.ingest(path)

    assert said_in(pipeline, "api") == "Changed routes.py"


def test_a_named_project_takes_the_whole_conversation(pipeline, folders, tmp_path):
    records = [user("About the walrus", cwd=folders["web"]), user("About the numbat", cwd=folders["api"])]

    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", records), "shop")

    assert [project.name for project in pipeline.store.catalog.projects()] == ["shop"]
