// Search, with its filters and the reasons for each rank.

import { call, given, within } from "../api.js";
import { el } from "../dom.js";
import { checkbox, liveForm, mainInput, textInput, wholeInput } from "../form.js";
import { count } from "../format.js";
import { memoryRow } from "../rows.js";
import { empty, field, notice } from "../widgets.js";

const KINDS = ["passage", "summary", "decision", "pattern", "warning", "mistake", "thread", "doc"];
const FILTERS = ["tag", "since", "until", "as_of", "branch", "file", "client"];
const HITS = 30;

export const search = { label: "Search", frame, draw };

function frame(route) {
  const kinds = KINDS.map((kind) => el("option", null, kind));
  const filters = el(
    ".fields",
    null,
    field("Kind", el("select", { name: "kind" }, el("option", { value: "" }, "any"), kinds)),
    field("Since", wholeInput("since", "last week")),
    field("Until", wholeInput("until", "2026-03-05")),
    field("As of", wholeInput("as_of", "today")),
    field("Tag", textInput("tag")),
    field("Branch", textInput("branch")),
    field("File", textInput("file")),
    field("Client", textInput("client")),
    checkbox("deep", "Deep: also reworded by the chat model"),
    checkbox("archived", "With the archive"),
  );
  const open = [...FILTERS, "kind", "deep", "archived"].some((name) => route[name]);
  return liveForm(
    route,
    mainInput("q", "Search your memory"),
    el("details", { open }, el("summary", { "data-key": "f" }, "Filters ", el("kbd", null, "f")), filters),
  );
}

async function draw({ q, project, kind, tag, deep, archived, since, until, as_of, branch, file, client }) {
  if (!q) return empty("Ask in your own words", "Or give a name from the code, an error message, or “last week”.");
  const filters = given({ kinds: kind && [kind], tags: tag && [tag], since, until, as_of, branch, file, client });
  const options = { limit: HITS, deep: Boolean(deep), archived: Boolean(archived), explain: true };
  const request = { ...within(project), ...filters, ...options, query: q };
  const { hits, notices } = await call("search", request);
  const best = Math.max(...hits.map((hit) => hit.score));
  const rows = hits.map((hit) => memoryRow(hit, { query: q, more: reasons(hit, best) }));
  return [
    notices.map(notice),
    hits.length
      ? el(".list", { "aria-label": count(hits.length, "hit") }, rows)
      : empty("Nothing found", "Try fewer filters, or all projects."),
  ];
}

/** A bar as long as the score, in the colours of what adds up to it. */
function reasons({ score, explanation: { adds, multiplies, relevance } }, best) {
  const parts = Object.entries(adds).map(([name, value], hue) => ({ name, value, hue: hue % 6 }));
  const shown = parts.filter(({ value }) => value >= 0.005);
  const segments = shown.map(({ value, hue }) => el("i", { "data-hue": hue, style: { flexGrow: value * 1000 } }));
  const width = `${best > 0 ? Math.max(0, (100 * score) / best) : 0}%`;
  return el(
    ".reasons",
    null,
    el(
      ".score",
      null,
      el("b", null, score.toFixed(2)),
      el(".track", null, el(".stack", { style: { width } }, segments)),
      el("span", { title: "Close enough to the query to be injected unasked." }, relevance >= 1 && "relevant"),
    ),
    shown.map(({ name, value, hue }) =>
      el("span.reason", null, el("i", { "data-hue": hue }), `${name} ${value.toFixed(2)}`),
    ),
    Object.entries(multiplies).map(([name, value]) => el("span.reason", null, `× ${value.toFixed(2)} ${name}`)),
  );
}
