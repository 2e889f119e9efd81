"""The viewer's page, in a real Chromium. It is one file, so that a parallel run starts one product for it."""

import re
import threading
from datetime import date, timedelta

from playwright.sync_api import expect

from betterdb.store import keys
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import embedded_url
from tests.support.agent import Agent
from tests.support.servers import eventually
from tests.support.transcripts import assistant, git, repository, tool_result, tool_use, write_files

MARCH = "2026-03-05T20:00:00Z"
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=2</script><b>bold</b>'
REPLY = f"""Totals are **integer cents** now, in `money.py`. {MARKUP}

![chart](http://127.0.0.1:9/chart.png) and [a link](javascript:alert(1)) and src/**/a.py or src/**/b.py

1. Convert
   - the refunds
2. Round

| before | after |
| --- | --- |
| 0.30000000000000004 | 30 |

```html
{MARKUP}
```"""
CODE = "def round_invoice_total(lines):\n    return sum(line.cents for line in lines)\n"


# Conversations: the days, the transcript, what was injected, and keeping one's place.


def top_of(scroller):
    """Return the first row or turn in sight."""
    return scroller.evaluate(
        """node => [...node.querySelectorAll('.row, .turn')]
            .find(each => each.getBoundingClientRect().top > node.getBoundingClientRect().top + 100).textContent"""
    )


def test_a_transcript_sets_markdown_safely_and_folds_the_work(reader):
    def work(session):
        origin = {"cwd": reader.folder, "session": session, "at": MARCH}
        command = tool_use("Bash", {"command": "git commit -m 'Count in cents'"}, **origin)
        return [command, tool_result("[main 1a2b3c4] Count in cents\n 1 file changed", **origin)]

    session = reader.conversation((f"Why are invoices a cent off? {MARKUP}", REPLY, MARCH), more=work)
    reader.open("conversations", "j")

    reply = reader.pane.locator("[data-role=assistant]")
    for selector, text in {
        "strong": "integer cents",
        "ol ul": "the refunds",
        "td >> nth=1": "30",
        "pre": MARKUP,
    }.items():
        expect(reply.locator(selector)).to_have_text(text)
    for text in (MARKUP, "chart (http://127.0.0.1:9/chart.png)", "src/**/a.py or src/**/b.py"):
        reader.sees(text, reply)
    expect(reader.page.locator("#stage").locator("img, script, b, .prose a")).to_have_count(0)
    reader.sees("1a2b3c4 Count in cents", reader.pane.locator(".card"))
    expect(reader.pane.locator(".step")).to_have_count(0)
    reader.click("1 tool call")
    reader.sees("git commit", reader.pane.locator(".step"))

    reader.press("r")
    assert reader.page.evaluate("navigator.clipboard.readText()") == f"claude --resume {session}"
    reader.press("h Control+Enter")
    reader.sees("Copied", reader.toast)
    assert reader.page.evaluate("navigator.clipboard.readText()").startswith(f"Hand-off of conversation {session}")


def test_a_conversation_is_under_each_local_day_on_which_it_went_on(reader):
    start = ("Move the cart to its own table", "The cart has a table now.", "2026-03-06T02:00:00Z")
    reader.conversation(start, ("And the coupons", "The coupons are moved too.", "2026-03-08T20:00:00Z"))
    reader.open("conversations")

    expect(reader.view.locator("h2")).to_have_text(["Sunday, March 8, 2026", "Thursday, March 5, 2026"])
    expect(reader.rows).to_contain_text(["Move the cart", "Move the cart"])

    reader.press("d")
    reader.page.locator("input:focus").fill("2026-03-05")
    expect(reader.view.locator("h2")).to_have_text(["Thursday, March 5, 2026"])
    reader.press("Enter j")
    reader.sees("The cart has a table", reader.pane)


def test_back_and_reload_keep_the_place_and_a_new_pane_starts_at_its_top(reader):
    def records(number):
        at = f"{date(2026, 1, 1) + timedelta(days=number)}T20:00:00Z"
        steps = range(12 if number < 2 else 1)
        return [r for step in steps for r in reader.exchange(f"s{number}", f"Tune query {number}", f"Step {step}.", at)]

    reader.ingest({f"s{number}": records(number) for number in range(32)})
    reader.open("conversations")
    expect(reader.rows).to_have_count(30)
    reader.click("Earlier days")
    reader.click(re.compile(r"query 1(?!\d)"))
    reader.pane.evaluate("node => node.scrollTop = 900")
    reader.page.evaluate(TWO_FRAMES)
    places = top_of(reader.view), top_of(reader.pane)

    reader.click(re.compile(r"query 0(?!\d)"))
    assert reader.pane.evaluate("node => node.scrollTop") == 0
    for come_back in (reader.page.go_back, reader.page.reload):
        come_back()
        reader.drawn()
        assert top_of(reader.pane) == places[1]
        expect(reader.rows.last).to_be_in_viewport()

    reader.press("Escape")
    place = top_of(reader.view)
    reader.press("1 2")
    assert top_of(reader.view) == place


def test_injections_stand_in_their_conversation_and_one_is_kept_from_such_prompts(reader):
    answer = "The invoice export was slow because it loaded every line item separately."
    reader.conversation(("Why is the invoice export slow?", f"I measured it first.\n\n{answer}", MARCH))
    write_files(reader.folder, {".betterdb/rules.toml": '[[rules]]\nlevel = "must"\ntext = "Amounts are cents."\n'})
    agent, prompt = Agent(reader.product, reader.folder), "Why was the invoice export slow last time?"
    agent.fire("Stop")
    assert answer in agent.insist("UserPromptSubmit", prompt=prompt)
    agent.talk(prompt, "It loaded the items one by one.")
    assert "Amounts are cents" in agent.insist("PreToolUse", tool_name="Edit", tool_input={"file_path": "a.py"})
    reader.await_cards([agent.session])
    assert "Hand-off" in agent.insist("SessionStart", source="compact")

    reader.open("more")
    reader.sees(re.compile(f"Hand-off of this conversation.*Task: {prompt}"), reader.view.locator(".receipt").first)
    reader.click(prompt, reader.view.locator(".receipt").nth(1))
    reader.sees("Amounts are cents.", reader.pane.locator(".injection[open]"))

    expect(reader.pane.locator(".entry")).to_contain_text([prompt, "at this prompt", "one by one", "at a tool call"])
    reader.press("i")
    reader.sees("after a compaction", reader.pane.locator("summary:focus"))
    reader.press("i")
    item = reader.pane.locator(".injection", has_text="at this prompt").locator(".item", has_text=answer)
    reader.sees(re.compile(r"prompt.*\d+ tokens"), item.locator(".meta"))
    reader.press("Tab n")
    reader.sees("kept from prompts like that one", reader.toast)
    assert answer not in Agent(reader.product, reader.folder).fire("UserPromptSubmit", prompt=prompt)

    reader.page.reload()
    reader.click("at this prompt", reader.pane)
    reader.click("Allow again", item)
    assert answer in Agent(reader.product, reader.folder).insist("UserPromptSubmit", prompt=prompt)


# Home and the facts: answering suggestions, writing, and taking things back.


def test_home_shows_the_brief_and_takes_an_answer_to_a_suggestion_by_one_key(reader):
    said = ("Agreed, let's use integer cents everywhere.", "Agreed, let's use Postgres for the orders.")
    reader.conversation(
        *((text, "Understood, that is noted.", f"2026-03-0{n + 1}T20:00:00Z") for n, text in enumerate(said))
    )
    eventually(lambda: len(reader.ask("facts")["suggested"]) == 2)
    reader.sign_in()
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

    reader.open("home")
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
    reader.open("facts", "+")
    reader.dialog.locator("textarea").fill("Sessions are stored in Valkey")
    reader.press("Control+Enter")

    reader.page.get_by_label("Sessions are stored in cookies").check()
    reader.press("Control+Enter")

    expect(reader.rows).to_have_count(1)
    reader.sees("in Valkey")


def test_escape_and_a_refusal_keep_what_was_typed(reader):
    reader.remember("Logs are kept for a week")
    reader.open("facts", "j e")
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
    reader.remember("Rotate the keys", kind="thread")
    for folder in (reader.folder, other):
        reader.remember("Convert the refunds table", kind="thread", folder=str(folder))
    threads = reader.rows.filter(has_text="Convert the refunds table")
    reader.open("facts", "j c", tab="threads")
    expect(threads).to_have_count(0)
    expect(reader.pane.locator(".statement")).to_have_text("Rotate the keys")

    reader.press("c u u")
    expect(reader.rows).to_contain_text(["Convert the refunds table", "Rotate the keys"])
    expect(threads).to_have_count(1)

    reader.page.select_option("#project", label="All projects")
    expect(threads).to_contain_text(["shop (other/shop)", f"shop ({reader.folder.parent.name}/shop)"])


# Search, its filters, `why`, and the story of a name.


def test_a_hit_opens_at_its_words_and_filters_count_local_days_and_outlast_a_change_of_project(reader):
    talk = [(f"Remark {number} on carts", "That is noted.", "2026-03-06T02:00:00Z") for number in range(30)]
    talk[20] = ("Which printer needs a driver?", "The zebra printer needs its own.", talk[0][2])
    reader.conversation(*talk)
    reader.open("search")
    reader.search("zebras printer")
    reader.press("ArrowDown")
    expect(reader.pane.locator(".quoted mark", has_text="zebra")).to_be_in_viewport()

    reader.press("f")
    for day, text in {"2026-03-04": "Nothing found", "soonish": "Could not read", "2026-03-05": "Mar 5, 2026"}.items():
        reader.page.get_by_label("Until").fill(day)
        reader.press("Enter")
        reader.sees(text)

    reader.page.select_option("#project", label="All projects")
    reader.sees("zebra")
    expect(reader.page.get_by_label("Until")).to_have_value("2026-03-05")


def test_nonsense_gets_a_notice_and_what_was_archived_stands_apart(reader):
    reader.remember("Thumbnails are cached for a day")
    id = reader.remember("The flamingo queue drains on Sundays")
    reader.open("search")
    reader.search("xqzzy blorf wibble day")
    reader.sees("Nothing in memory is clearly relevant")

    reader.search("flamingo queue drains")
    expect(reader.view.locator(".notice", has_text="relevant")).to_have_count(0)
    reader.press("ArrowDown a")

    assert reader.ask("show", id=id)["archived"]
    expect(reader.rows.filter(has_text="flamingo")).to_have_count(1)
    expect(reader.section("In the archive").locator(".row", has_text="flamingo")).to_contain_text("archived")


def test_a_file_a_line_a_commit_and_an_issue_lead_to_their_conversation(reader):
    write_files(reader.folder, {"money.py": CODE})
    git(reader.folder, "add", "-A")
    git(reader.folder, "commit", "-m", "Round the invoice total only once (#123)")
    hash, at = git(reader.folder, "rev-parse", "HEAD"), git(reader.folder, "log", "-1", "--format=%aI")

    def work(session):
        origin = {"cwd": reader.folder, "session": session, "at": at}
        return [
            tool_use("Write", {"file_path": str(reader.folder / "money.py"), "content": CODE}, "write", **origin),
            tool_result("Written", "write", **origin),
            tool_use("Bash", {"command": "git commit -am 'Round the invoice total only once (#123)'"}, **origin),
            tool_result(f"[main {hash[:7]}] Round the invoice total only once (#123)", **origin),
            assistant("The total is rounded once, because rounding each line lost a cent.", **origin),
        ]

    reader.conversation(("Mend the invoice totals of #123", "I will look.", at), more=work)
    reader.open("search")
    for target in ("money.py", "money.py:2", hash[:12], "#123"):
        reader.search(target)
        reader.sees("Mend the invoice totals", reader.section(f"Conversations behind {target}"))

    reader.search("money.py:99")
    reader.sees("has no line 99")


def test_a_long_story_says_that_it_is_cut_and_leads_to_its_neighbours(reader):
    said = (f"Case {number}: why does src/cart.py raise StockError?" for number in range(32))
    reader.conversation(*((prompt, "The stock ran out.", MARCH) for prompt in said))
    reader.open("search")

    reader.click("src/cart.py")
    expect(reader.rows).to_have_count(30)
    reader.sees("Only the latest 30 are shown")
    reader.click("Show earlier ones")
    expect(reader.rows.filter(has_text="User: Case")).to_have_count(32)

    reader.page.locator(".graph text", has_text="StockError").click()
    expect(reader.page.locator("#query")).to_have_value("StockError")


# Rules, the pipeline, forgetting, and the page as a whole.


def test_rules_show_before_any_memory_and_nested_files_too(reader):
    rule = '[[rules]]\nlevel = "must"\ntext = "{}"\n'
    top = f'[components.db]\npaths = ["src/db/**"]\n{rule.format("SQL stays here.")}component = "db"\n'
    write_files(reader.folder, {".betterdb/rules.toml": top, "web/.betterdb/rules.toml": rule.format("No jQuery.")})

    reader.open("more", tab="rules")

    expect(reader.view.locator(".cell")).to_contain_text(["src/db/**", "SQL stays here.", "No jQuery."])
    reader.sees("matches nothing")


def test_a_forget_previews_all_with_the_words_marked_and_follows_changed_conditions(reader):
    said = (f"Does Kestrel have {number} nests?" for number in range(55))
    reader.conversation(("Count the birds", "The birds are counted.", MARCH), *((text, "Yes.", MARCH) for text in said))
    reader.remember("A heron stays by the pond")
    reader.open("more", tab="forget")
    words = reader.page.get_by_label("Containing")
    words.fill("kestrel")
    reader.press("Enter")
    expect(reader.rows.filter(has_text="User: Does").locator("mark")).to_have_text(["Kestrel"] * 55)

    words.fill("heron")
    reader.click("Forget these")
    reader.sees("removes 1 memory from", reader.dialog)
    reader.press("Enter")  # Cancel has the focus
    assert "heron" in str(reader.ask("list", limit=99))
    reader.click("Forget these")
    reader.press("Control+Enter")

    reader.sees("Forgot 1 memory", reader.toast)
    left = str(reader.ask("list", limit=99))
    assert "heron" not in left
    assert left.count("User: Does Kestrel") == 55
    assert "heron" not in reader.page.url + reader.page.evaluate("JSON.stringify(sessionStorage)")


def test_the_pipeline_names_a_missing_chat_model_and_lists_reads_and_discards_what_was_set_aside(reader):
    reader.conversation(("Tidy the logs", "The logs are tidy now.", "2026-03-05T20:00:00Z"))
    Database(embedded_url(reader.product.home)).call("RPUSH", keys.INBOX, *(f"no JSON {n}" for n in range(12)))
    eventually(lambda: reader.ask("status")["failed"] == 12)
    reader.open("more", tab="pipeline")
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

    reader.sign_in()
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


def test_the_pipeline_shows_a_migrations_progress(reader, ollama):
    def hold_back(path, body):
        if "Remark" in str(body) and body["model"] == "wide":
            may_end.wait(60)

    reader.remember("Remark on the width of vectors")
    reader.open("more", tab="pipeline")
    may_end, ollama.fault, ollama.models["wide:latest"] = threading.Event(), hold_back, 96

    with reader.product.answering("migrate-embeddings", '{"model": "wide"}') as response:
        try:
            reader.sees(re.compile(r"To wide, 96 dimensions\d+ of [1-9]"), reader.section("Migration"))
            expect(reader.page.get_by_role("progressbar")).to_be_visible()
        finally:
            may_end.set()
        assert b"migrated" in response.read()

    reader.sees("wide, 96 dimensions", reader.section("Parts"))
    expect(reader.page.get_by_role("progressbar")).to_have_count(0)


def test_a_stopped_service_is_named_with_the_remedy(reader):
    reader.open("home")
    reader.product.close()

    reader.press("3")

    reader.sees("betterdb ui", reader.page.get_by_role("alert"))
