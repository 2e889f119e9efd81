"""Conversations: the days, the transcript, what was injected, and keeping one's place."""

import re
from datetime import date, timedelta

from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.transcripts import tool_result, tool_use, write_files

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
    reader.open("2 j")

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
    reader.open("2")

    expect(reader.view.locator("h2")).to_have_text(["Sunday, March 8, 2026", "Thursday, March 5, 2026"])
    expect(reader.rows).to_contain_text(["Move the cart", "Move the cart"])

    reader.press("d")
    reader.page.locator("input:focus").fill("2026-03-05")
    expect(reader.view.locator("h2")).to_have_text(["Thursday, March 5, 2026"])


def test_back_and_reload_keep_the_place_and_a_new_pane_starts_at_its_top(reader):
    def records(number):
        at = f"{date(2026, 1, 1) + timedelta(days=number)}T20:00:00Z"
        steps = range(20 if number < 2 else 1)
        return [r for step in steps for r in reader.exchange(f"s{number}", f"Tune query {number}", f"Step {step}.", at)]

    reader.ingest({f"s{number}": records(number) for number in range(36)})
    reader.open("2")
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

    reader.open("5")
    reader.sees("hand-off of this conversation", reader.view.locator(".receipt").first)
    reader.click(prompt, reader.view.locator(".receipt").nth(1))
    reader.sees("Amounts are cents.", reader.pane.locator(".injection[open]"))

    expect(reader.pane.locator(".entry")).to_contain_text([prompt, "at this prompt", "one by one", "at a tool call"])
    reader.click("at this prompt", reader.pane)
    item = reader.pane.locator(".item", has_text=answer)
    reader.sees(re.compile(r"prompt.*\d+ tokens"), item.locator(".meta"))
    reader.click("Not useful", item)
    reader.sees("kept from prompts like that one", reader.toast)
    assert answer not in Agent(reader.product, reader.folder).fire("UserPromptSubmit", prompt=prompt)

    reader.page.reload()
    reader.click("at this prompt", reader.pane)
    reader.click("Allow again", item)
    assert answer in Agent(reader.product, reader.folder).insist("UserPromptSubmit", prompt=prompt)
