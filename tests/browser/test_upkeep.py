"""Rules, the pipeline, forgetting, and the page as a whole."""

import re

from playwright.sync_api import expect

from betterdb.store import keys
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import embedded_url
from tests.support.servers import eventually
from tests.support.transcripts import write_files


def test_rules_show_before_any_memory_and_nested_files_too(reader):
    rule = '[[rules]]\nlevel = "must"\ntext = "{}"\n'
    top = f'[components.db]\npaths = ["src/db/**"]\n{rule.format("SQL stays here.")}component = "db"\n'
    write_files(reader.folder, {".betterdb/rules.toml": top, "web/.betterdb/rules.toml": rule.format("No jQuery.")})

    reader.open("5 ]")

    expect(reader.view.locator(".cell")).to_contain_text(["src/db/**", "SQL stays here.", "No jQuery."])
    reader.sees("matches nothing")


def test_a_forget_previews_all_with_the_words_marked_and_follows_changed_conditions(reader):
    for number in range(55):
        reader.remember(f"Kestrel has {number} nests", kind="mistake")
    reader.remember("A heron stays by the pond")
    reader.open("5 ] ] ]")
    words = reader.page.get_by_label("Containing")
    words.fill("kestrel")
    reader.press("Enter")
    expect(reader.rows.locator("mark")).to_have_text(["Kestrel"] * 55)

    words.fill("heron")
    reader.click("Forget these")
    reader.sees("removes 1 memory from", reader.dialog)
    reader.press("Enter")  # Cancel has the focus
    assert len(reader.ask("list", limit=99)["memories"]) == 56
    reader.click("Forget these")
    reader.press("Control+Enter")

    reader.sees("Forgot 1 memory", reader.toast)
    assert {hit["text"][:7] for hit in reader.ask("list", limit=99)["memories"]} == {"Kestrel"}
    assert "heron" not in reader.page.url + reader.page.evaluate("JSON.stringify(sessionStorage)")


def test_the_pipeline_names_a_missing_chat_model_and_lists_reads_and_discards_what_was_set_aside(reader):
    reader.conversation(("Tidy the logs", "The logs are tidy now.", "2026-03-05T20:00:00Z"))
    Database(embedded_url(reader.product.home)).call("RPUSH", keys.INBOX, *(f"no JSON {n}" for n in range(12)))
    eventually(lambda: reader.ask("status")["failed"] == 12)
    reader.open("5 ] ]")
    expect(reader.page.get_by_role("row", name=re.compile("^summarize no chat model"))).to_be_visible()
    items = reader.section("Set aside").locator(".item")
    reader.click("Show more (2 left)")
    expect(items).to_have_count(12)

    reader.click("Read", items)
    reader.sees("no JSON", reader.dialog)
    reader.press("Escape")
    reader.click("Discard", items)
    reader.press("Control+Enter")
    reader.sees("Show more (1 left)")
    reader.click("Retry", items)
    expect(reader.toast).to_have_text("Queued again: 1 item.")


def test_every_view_of_an_empty_project_fits_a_narrow_window_and_the_theme_is_kept(reader):
    def background():
        return reader.page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    reader.open()
    wide, light = reader.page.viewport_size, background()
    reader.page.set_viewport_size({"width": 360, "height": 640})
    for key in ["2", "3", "]", "]", "]", "]", "4", "Escape", "5", "]", "]", "]", "1"]:
        reader.press(key)
        expect(reader.page.get_by_role("alert")).to_have_count(0)
        assert reader.view.evaluate("view => Math.max(view.scrollWidth, document.body.scrollWidth)") <= 360
    reader.page.set_viewport_size(wide)

    reader.page.emulate_media(color_scheme="dark")
    assert background() != light
    reader.press("t")
    reader.page.reload()
    reader.drawn()
    assert background() == light


def test_a_stopped_service_is_named_with_the_remedy(reader):
    reader.open()
    reader.product.close()

    reader.press("3")

    reader.sees("betterdb ui", reader.page.get_by_role("alert"))
