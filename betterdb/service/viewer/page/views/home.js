// A project at a glance: what waits for an answer, what was done last, and what the agent will be told.

import { suggestionRow, threadRow } from "../actions.js";
import { call, within } from "../api.js";
import { box, el, fill } from "../dom.js";
import { addFact } from "../editing.js";
import { count, day } from "../format.js";
import { projectName, projects } from "../projects.js";
import { address, link, paneLink } from "../route.js";
import { cardRow } from "../rows.js";
import { button, dotted, empty, failure, hint, longList, notice, section } from "../widgets.js";

const CARDS = 5;
const ROWS = 3;
// In the brief: a memory's id, or the start of a session's.
const NAMED = /((?<=\bid )[0-9a-f]{16}\b|(?<=\[)(?:ses_)?[\w-]{8}(?=,))/;

export const home = { label: "Home", draw };

async function draw({ project }) {
  const [timeline, facts, threads, brief] = await Promise.all([
    call("timeline", within(project)),
    call("notes", { ...within(project), which: "facts" }),
    call("notes", { ...within(project), which: "threads" }),
    project && call("brief", { project }).then(briefText, failure),
  ]);
  const listed = timeline.days.flatMap((each) => each.conversations);
  const cards = [...new Map(listed.map((card) => [card.id, card])).values()].slice(0, CARDS);
  const notices = [problems(), timeline.notices.map(notice)];
  if (![cards, facts.memories, facts.suggested, threads.memories].some((each) => each.length)) {
    const help =
      "`betterdb install` captures your conversations from now on, and `betterdb ingest ~/.claude/projects` reads the earlier ones.";
    return [notices, empty("Nothing is remembered here yet", help, button("Add a fact", addFact, { key: "+" }))];
  }
  const all = (view, label) => el("a.link", { href: link(view) }, label);
  const work = [
    facts.suggested.length > 0 &&
      section(
        "Suggested facts",
        all("facts", "All facts"),
        longList(facts.suggested, suggestionRow, { name: "suggested", first: ROWS }),
      ),
    section(
      "Latest conversations",
      all("conversations", "All conversations"),
      cards.length
        ? box(
            ".list",
            cards.map((card) => cardRow(card, day(card.ended_at))),
          )
        : hint("None yet."),
    ),
  ];
  const open =
    threads.memories.length > 0 &&
    section("Open threads", null, longList(threads.memories, threadRow, { name: "threads", first: ROWS }));
  return [notices, box(".home", box("div", work), box("div", project ? brief : projectList(), open))];
}

/** The status asks the models, which may take a while, so the view does not wait for it. */
function problems() {
  const node = el("div");
  call("status").then(
    ({ problems }) => fill(node, problems.map(notice)),
    () => {},
  );
  return node;
}

function briefText(brief) {
  const heading = "What your agent is told at the start";
  if (!brief?.text)
    return section(heading, null, hint(brief ? "Nothing yet." : "Nothing: memory is switched off here."));
  const lines = brief.text.split("\n").map((line) => {
    const look = /^[- ]/.test(line) ? "point" : line.endsWith(":") ? "heading" : "muted";
    return box(
      `div.${look}`,
      line.split(NAMED).map((part, index) => (index % 2 ? named(part) : part)),
    );
  });
  return section(
    heading,
    box("span.meta", `about ${count(brief.tokens, "token")}`),
    el(".brief", { tabindex: 0 }, lines),
  );
}

const named = (id) => el("a", { href: paneLink(id.length === 16 ? { memory: id } : { conversation: id }) }, id);

function projectList() {
  const rows = projects.map(({ id, place, memories }) =>
    el(
      "a.cell",
      { href: address({ view: "home", project: id }) },
      box("p.text.headline", projectName(id)),
      box(".meta", dotted(count(memories, "memory", "memories"), place)),
    ),
  );
  return rows.length > 0 && section("Projects", box("span.meta", "Choose one for its brief"), box(".list", rows));
}
