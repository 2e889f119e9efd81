"""Home and the facts: answering suggestions, writing, and taking things back."""

from playwright.sync_api import expect

from tests.support.servers import eventually
from tests.support.transcripts import repository


def test_home_shows_the_brief_and_takes_an_answer_to_a_suggestion_by_one_key(reader):
    said = ("Agreed, let's use integer cents everywhere.", "Agreed, let's use Postgres for the orders.")
    reader.conversation(
        *((text, "Understood, that is noted.", f"2026-03-0{n + 1}T20:00:00Z") for n, text in enumerate(said))
    )
    eventually(lambda: len(reader.ask("facts")["suggested"]) == 2)
    reader.open()
    assert "token" not in reader.page.url
    expect(reader.section("Suggested facts").locator(".row")).to_contain_text(["Postgres", "cents"])

    reader.press("y n")

    expect(reader.section("Suggested facts")).to_have_count(0)
    assert ["Postgres" in fact["text"] for fact in reader.ask("facts")["facts"]] == [True]
    assert reader.page.locator(".brief div").all_text_contents() == reader.ask("brief")["text"].splitlines()

    reader.press("3 j")
    reader.sees(said[1], reader.section("Source"))
    reader.click("Open the conversation")
    expect(reader.pane.locator(".sought")).to_have_text(said[1])


def test_a_fact_is_added_corrected_replaced_pinned_archived_and_restored_by_keyboard(reader):
    def write(key, text):
        reader.press(key)
        reader.dialog.locator("textarea").fill(text)
        reader.press("Control+Enter")
        expect(reader.pane.locator(".statement")).to_have_text(text)
        reader.drawn()

    reader.open()
    reader.sees("Nothing is remembered here yet")
    reader.press("3")
    write("+", "Backups run at midnight")
    write("e", "Backups run at noon")
    write("r", "The host makes the backups")
    expect(reader.section("History").locator(".row")).to_contain_text(["The host", "noon", "midnight"])
    expect(reader.pane.get_by_role("button", name="Share")).to_have_count(0)

    reader.press("p")
    reader.sees("The host", reader.section("Pinned"))
    reader.press("p a")
    reader.sees("No facts yet")
    reader.click("Archive", reader.view)
    expect(reader.rows).to_contain_text(["archived", "replaced", "replaced"])
    reader.press("j a")
    assert [fact["text"] for fact in reader.ask("facts")["facts"]] == ["The host makes the backups"]


def test_a_new_fact_asks_which_related_one_it_ends(reader):
    reader.remember("Sessions are stored in cookies")
    reader.open("3 +")
    reader.dialog.locator("textarea").fill("Sessions are stored in Valkey")
    reader.press("Control+Enter")

    reader.page.get_by_label("Sessions are stored in cookies").check()
    reader.press("Control+Enter")

    expect(reader.rows).to_have_count(1)
    reader.sees("in Valkey")


def test_escape_and_a_refusal_keep_what_was_typed(reader):
    reader.remember("Logs are kept for a week")
    reader.open("3 j e")
    typed = reader.dialog.locator("textarea")
    typed.fill(" ")
    reader.press("Control+Enter")
    reader.sees("empty", reader.dialog.get_by_role("alert"))

    typed.fill("Logs are kept for a month")
    reader.press("Escape e")
    expect(typed).to_have_value("Logs are kept for a month")
    reader.click("Cancel")
    reader.press("e")
    expect(typed).to_have_value("Logs are kept for a week")


def test_closing_a_thread_is_undone_and_a_twin_in_another_project_shows(reader):
    other = repository(reader.folder.parent / "other" / "shop")
    for folder in (reader.folder, other):
        reader.remember("Convert the refunds table", kind="thread", folder=str(folder))
    threads = reader.rows.filter(has_text="Convert the refunds table")
    reader.open("3 ] j c")
    expect(threads).to_have_count(0)

    reader.press("u")
    expect(threads).to_have_count(1)

    reader.page.select_option("#project", label="All projects")
    expect(threads).to_contain_text(["shop (other/shop)", f"shop ({reader.folder.parent.name}/shop)"])
