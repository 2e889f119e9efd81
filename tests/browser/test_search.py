"""Search, its filters, `why`, and the story of a name."""

from playwright.sync_api import expect

from tests.support.transcripts import assistant, git, tool_result, tool_use, write_files

CODE = "def round_invoice_total(lines):\n    return sum(line.cents for line in lines)\n"


def test_a_hit_opens_at_its_words_and_filters_count_local_days_and_outlast_a_change_of_project(reader):
    talk = [(f"Remark {number} on carts", "That is noted.", "2026-03-06T02:00:00Z") for number in range(30)]
    talk[20] = ("Which printer needs a driver?", "The zebra printer needs its own.", talk[0][2])
    reader.conversation(*talk)
    reader.open()
    reader.search("zebra printer")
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
    reader.open()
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
    reader.open()
    for target in ("money.py", "money.py:2", hash[:12], "#123"):
        reader.search(target)
        reader.sees("Mend the invoice totals", reader.section(f"Conversations behind {target}"))

    reader.search("money.py:99")
    reader.sees("has no line 99")


def test_a_long_story_says_that_it_is_cut_and_leads_to_its_neighbours(reader):
    for number in range(32):
        reader.remember(f"Case {number}: src/cart.py raises StockError", kind="mistake")
    reader.open("4")

    reader.click("src/cart.py")
    expect(reader.rows).to_have_count(30)
    reader.sees("Only the latest 30 are shown")
    reader.click("Show earlier ones")
    expect(reader.rows).to_have_count(32)

    reader.page.locator(".graph text", has_text="StockError").click()
    expect(reader.page.locator("#query")).to_have_value("StockError")
