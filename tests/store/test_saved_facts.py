"""Saved facts: one for each statement, in the brief within its budget, and at the prompts that call for them."""

import re

import pytest

from betterdb.core.strings import count_tokens
from betterdb.derive.storing_decisions import decisions_next
from betterdb.memories import confirming, tiers
from betterdb.memories.versions import replace_with
from betterdb.recall.brief import BRIEF_TOKENS, brief, fit_brief
from betterdb.recall.injection import wrap
from betterdb.recall.profile import profile_facts
from tests.support.transcripts import append, plain


def brief_of(pipeline):
    return wrap(fit_brief(brief(pipeline.store, pipeline.visibility("shop"), "")))


def test_the_same_words_make_one_fact(pipeline):
    texts = ("We deploy on Tuesdays.", "we  deploy on\ntuesdays", "WE DEPLOY ON TUESDAYS!")

    ids = {pipeline.remember(text, kind=kind).id for text in texts for kind in ("decision", "pattern")}

    assert len(ids) == len(pipeline.memories()) == 1


def test_a_successor_takes_the_pin_and_ends_a_fact_of_another_project(pipeline):
    old, elsewhere = pipeline.remember("Use npm"), pipeline.remember("Use yarn", project="blog")
    tiers.pin(pipeline.store, old.id, "local")

    replace_with(pipeline.store, [old.id, elsewhere.id], pipeline.remember("Use pnpm").id)

    assert [(each.text, bool(each.pinned)) for each in pipeline.memories() if each.is_current] == [("Use pnpm", True)]


@pytest.mark.parametrize(("facts", "pins"), [(3, 0), (60, 0), (12, 12), (40, 20)])
def test_the_brief_counts_all_that_it_leaves_out(pipeline, facts, pins):
    saved = [pipeline.remember(f"Rule{number}x " + "of some length " * 20) for number in range(facts)]
    for memory in saved[:pins]:
        tiers.pin(pipeline.store, memory.id, "local")

    text = brief_of(pipeline)

    left_out = re.search(r"(\d+) more", text)
    assert count_tokens(text) <= BRIEF_TOKENS
    assert sum(each.id in text for each in saved) + (int(left_out[1]) if left_out else 0) == facts


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("commit this", ["Sign off"]),
        ("Looks good. Can you cut a release?", ["changelog"]),
        ("why is the commit hash wrong in the footer of the page?", []),
        ("thanks", []),
    ],
)
def test_a_fact_about_an_action_comes_when_that_is_asked_for(pipeline, prompt, expected):
    pipeline.remember("Sign off every commit.")
    pipeline.remember("Release steps: update the changelog, then tag.")

    assert re.findall("Sign off|changelog", pipeline.injected(prompt)) == expected


def test_a_suggestion_enters_the_brief_once_confirmed_and_leaves_it_when_dismissed(pipeline, tmp_path):
    pipeline.ingest(append(tmp_path / "talk.jsonl", plain("Let's use Valkey for the session cache.", "Done")))
    pipeline.run(decisions_next)
    (fact,) = pipeline.memories("decision")
    assert fact.id not in brief_of(pipeline)

    confirming.confirm(pipeline.store, fact.id, "local")
    pipeline.ingest(append(tmp_path / "talk.jsonl", plain("And the tests?", "They pass")))
    pipeline.run(decisions_next)
    assert fact.id in brief_of(pipeline)

    confirming.dismiss(pipeline.store, fact.id, "local")
    assert fact.id not in brief_of(pipeline)


@pytest.mark.parametrize("said", ["In all my projects, never force-push.", "In all my projects, answer briefly."])
def test_what_is_said_for_all_projects_is_in_the_profile(pipeline, tmp_path, said):
    pipeline.ingest(append(tmp_path / "talk.jsonl", plain(said, "Yes", "Always use npm in this project.", "Yes")))
    pipeline.run(decisions_next)
    pipeline.indexes.catch_up()

    assert [each.text for each in profile_facts(pipeline.store, pipeline.indexes)] == [said]
