// Search: by words, or by a file, a line, a commit or an issue, which are traced as `betterdb why` does.

import { call, given, within } from "../api.js";
import { box, el } from "../dom.js";
import { checkbox, liveForm, mainInput, textInput, wholeInput } from "../form.js";
import { day } from "../format.js";
import { inline } from "../markdown.js";
import { cardRow, memoryRow } from "../rows.js";
import { badge, dotted, empty, field, hint, key, notice, section, tabOf, tabs } from "../widgets.js";
import { oftenNamed, story } from "./story.js";

const KINDS = ["passage", "summary", "decision", "pattern", "warning", "mistake", "thread", "doc"];
const FILTERS = ["kind", "tag", "since", "until", "as_of", "branch", "file", "client", "deep", "archived", "explain"];
const TABS = { best: "Best matches", story: "Story of a name" };
const HITS = 30;

export const search = { label: "Search", frame, draw };

function frame(route) {
  if (tabOf(route, TABS) === "story")
    return liveForm(route, mainInput("q", "A file, symbol, package, service, person or error"));
  const filters = box(
    ".fields",
    field(
      "Kind",
      el(
        "select",
        { name: "kind" },
        el("option", { value: "" }, "any"),
        KINDS.map((kind) => box("option", kind)),
      ),
    ),
    field("Since", wholeInput("since", "last week")),
    field("Until", wholeInput("until", "2026-03-05")),
    field("As of", wholeInput("as_of", "today")),
    field("Tag", textInput("tag")),
    field("Branch", textInput("branch")),
    field("File", textInput("file")),
    field("Client", textInput("client")),
    box(
      ".checks",
      checkbox("archived", "With the archive"),
      checkbox("explain", "Explain each rank"),
      checkbox("deep", "Also reworded by the chat model"),
    ),
  );
  const open = FILTERS.some((name) => route[name]);
  const query = mainInput("q", "Ask in your own words, or give a file, file:line, commit or #123");
  return liveForm(
    route,
    query,
    el("details.filters", { open }, el("summary", { "data-key": "f" }, "Filters ", key("f")), filters),
  );
}

async function draw(route) {
  if (!route.q)
    return [
      empty("What do you want to know?", "Try a question, an error message, a name from the code, or “last week”."),
      await oftenNamed(route.project),
    ];
  const { view, project, tab, ...kept } = route;
  return [tabs(route, TABS, kept), await (tabOf(route, TABS) === "story" ? story(route) : matches(route))];
}

async function matches({ q, project, kind, tag, deep, archived, explain, since, until, as_of, branch, file, client }) {
  const filters = given({ kinds: kind && [kind], tags: tag && [tag], since, until, as_of, branch, file, client });
  const options = { limit: HITS, deep: Boolean(deep), archived: Boolean(archived), explain: true };
  const [{ hits, notices }, why] = await Promise.all([
    call("search", { ...within(project), ...filters, ...options, query: q }),
    call("why", given({ project, query: q })).catch((error) => ({ error })),
  ]);
  const rows = (some) =>
    box(
      ".list",
      some.map((hit) => memoryRow(hit, { query: q, more: explain && reasons(hit) })),
    );
  // A search falls back on the archive. What the user put there must not pass for an answer.
  const { current = [], putAway = [] } = Object.groupBy(hits, (hit) =>
    hit.archived === "by request" ? "putAway" : "current",
  );
  const isTraced = why?.conversations?.length > 0;
  const isAnswered = isTraced || (archived ? hits : current).some((hit) => hit.explanation.relevance >= 1);
  return [
    notices.map(notice),
    why && traced(why),
    current.length > 0 &&
      !isAnswered &&
      notice("Nothing in memory is clearly relevant. These are only the closest matches."),
    current.length > 0 && (why?.conversations ? section("Closest memories", null, rows(current)) : rows(current)),
    !current.length &&
      !isTraced &&
      (putAway.length
        ? hint("Nothing was found outside the archive.")
        : empty("Nothing found", "Try other words, fewer filters, or all projects.")),
    putAway.length > 0 && section("In the archive", box("span.meta", "Never injected"), rows(putAway)),
  ];
}

function traced({ error, target, code, is_uncommitted, commits, conversations, notices }) {
  if (error) return hint(error.message);
  const rows = conversations.map((card) =>
    cardRow(
      { ...card, outcome: card.passages.length ? "" : card.outcome },
      day(card.ended_at),
      card.passages.map(({ text }) => el("blockquote.text", { dir: "auto" }, inline(text))),
      box(
        ".meta",
        badge(card.confidence, card.confidence === "possible" ? "plain" : "green"),
        card.evidence.join("; "),
      ),
    ),
  );
  return section(
    `Conversations behind ${target}`,
    null,
    notices.map(notice),
    code && box("pre.verbatim", code),
    is_uncommitted && hint("Not committed yet."),
    commits.map(({ hash, subject, author, authored_at }) =>
      box("p.meta.commit", dotted(box("code", hash.slice(0, 8)), subject, author, day(authored_at))),
    ),
    rows.length ? box(".list", rows) : hint("None in memory matches it."),
  );
}

/** What adds up to a hit's score, and what that is multiplied by. */
function reasons({ score, explanation: { adds, multiplies, relevance } }) {
  const parts = Object.entries(adds).filter(([, value]) => value >= 0.005);
  return box(
    ".meta.reasons",
    badge(score.toFixed(2), relevance >= 1 ? "green" : "plain"),
    dotted(
      ...parts.map(([name, value]) => `${name} ${value.toFixed(2)}`),
      ...Object.entries(multiplies).map(([name, value]) => `× ${value.toFixed(2)} ${name}`),
    ),
  );
}
