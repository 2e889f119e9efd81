// A conversation's turns. Talk is set as prose, and the work between is folded.

import { box, el } from "../dom.js";
import { clip, clock, count, dayOf, longDay, moment } from "../format.js";
import { foldedInjection } from "../injection.js";
import { markdown } from "../markdown.js";
import { markWords } from "../marking.js";
import { badge, button, dotted, fold } from "../widgets.js";

const SPEAKERS = { user: "You", assistant: "Agent", delegator: "Briefing" };
const NOTES = { commit: "Commit", "pull-request": "Pull request" };
const WORK = ["action", "error", "todo"];
const SHOWN_CHARS = 2_500;
const PROMPT_MS = 60_000;

/** `source` holds the turns to mark, `query` the words to mark in them, and `at` the time of an injection to open. */
export function transcript(turns, { injections = [], source = [], query, at } = {}) {
  const marked = turns.map((turn) => ({ ...turn, query, lines: source.find(({ said }) => isSame(said, turn))?.lines }));
  const talk = marked.filter(({ role, subagent }) => SPEAKERS[role] && !subagent);
  talk.forEach((turn, place) => (turn.goesOn = turn.role === "assistant" && talk[place - 1]?.role === turn.role));
  const entries = withInjections(marked, injections);
  return box(
    ".turns",
    runs(entries, groupOf).map((run, number, all) => entry(run, number, all[number - 1], at)),
  );
}

const isSame = (one, other) =>
  one.at_ms === other.at_ms &&
  one.role === other.role &&
  (one.text === other.text ? String(one.files) === String(other.files) : one.tool && one.tool === other.tool);

const groupOf = ({ subagent, role }) => subagent || (WORK.includes(role) && "work");

/** Split a list into runs of neighbours that have the same group. One with none stands alone. */
function runs(entries, groupOf) {
  const found = [];
  for (const each of entries) {
    if (found.length && groupOf(each) && groupOf(each) === groupOf(found.at(-1)[0])) found.at(-1).push(each);
    else found.push([each]);
  }
  return found;
}

/** Put each injection after the prompt that it answered, or else where its time falls. */
function withInjections(turns, injections) {
  const times = turns.map((turn) => (turn.subagent ? NaN : turn.at_ms));
  function placeOf({ at_ms, occasion }) {
    const away = (place) => Math.abs(times[place] - at_ms);
    const prompts = [...turns.keys()].filter((place) => turns[place].role === "user" && away(place) < PROMPT_MS);
    if (occasion === "prompt" && prompts.length) return prompts.sort((one, other) => away(one) - away(other))[0] + 1;
    const next = times.findIndex((time) => time > at_ms);
    return next < 0 ? turns.length : next;
  }
  const placed = Map.groupBy(injections.toReversed(), placeOf);
  const before = (place) => (placed.get(place) ?? []).map((injection) => ({ injection, at_ms: injection.at_ms }));
  return [...turns.flatMap((turn, place) => [...before(place), turn]), ...before(turns.length)];
}

function entry(run, number, previous, at) {
  const [first] = run;
  const node = first.injection ? injected(first.injection, at) : first.subagent ? subagent(run) : plain(run);
  const isNewDay = previous && dayOf(previous[0].at_ms) !== dayOf(first.at_ms);
  return el(".entry", { "data-anchor": number }, isNewDay && box("h3.new-day", longDay(first.at_ms)), node);
}

function injected(injection, at) {
  return foldedInjection(injection, { open: String(injection.at_ms) === at });
}

function plain(run) {
  if (WORK.includes(run[0].role)) return work(run);
  return run[0].role === "annotation" ? annotation(run[0]) : talk(run[0]);
}

const hasMark = (run) => run.some((turn) => turn.lines);

function subagent(run) {
  const summary = dotted("Subagent", clip(run[0].text.replace(/\s+/g, " "), 70), count(run.length, "turn"));
  const make = () => box(".turns", runs(run, ({ role }) => WORK.includes(role)).map(plain));
  return fold("work", summary, make, { open: hasMark(run) });
}

function work(run) {
  const [calls, errors] = ["action", "error"].map((role) => run.filter((turn) => turn.role === role));
  const changed = new Set(calls.flatMap((turn) => (turn.changes_files ? (turn.files ?? []) : [])));
  const names = [...changed].map((file) => file.split("/").at(-1));
  const summary = dotted(
    calls.length ? count(calls.length, "tool call") : !errors.length && "Task list",
    names.length > 0 && `changed ${names.length > 3 ? count(names.length, "file") : names.join(", ")}`,
    errors.length > 0 && count(errors.length, "error"),
  );
  return fold("work", summary, () => run.map(step), { open: hasMark(run) });
}

function step({ role, tool, text, files = [], description, lines, query }) {
  const name = { error: "Error", todo: "To do" }[role] ?? tool;
  const did = box("div", description && box("p.muted", description), box("p.text", text || files.join(", ")));
  const node = el(".step", { "data-role": role }, box("span.tool", name), did);
  if (lines) markWords(did, query).classList.add("quoted");
  return node;
}

function annotation(turn) {
  const { tool, text, files = [] } = turn;
  if (NOTES[tool])
    return box("p.landmark", badge(NOTES[tool], "green"), " ", text.replace(/^(?:-|(\w{8})\w*) /, "$1 "));
  const summary = tool === "summary" ? "The client's summary" : dotted("Document", files.join(", "));
  return fold("work", summary, () => prose(turn), { open: hasMark([turn]) });
}

function talk(turn) {
  const { role, at_ms, is_taken_back } = turn;
  const who = box(
    ".who",
    SPEAKERS[role],
    el("time", { title: moment(at_ms) }, clock(at_ms)),
    is_taken_back && badge("taken back", "amber"),
  );
  return el("article.turn", { "data-role": role }, (!turn.goesOn || is_taken_back) && who, prose(turn));
}

function prose({ text, lines, query }) {
  if (lines) {
    const node = markdown(text, lines);
    node.querySelectorAll(".quoted").forEach((each) => markWords(each, query));
    return node;
  }
  if (text.length <= 1.4 * SHOWN_CHARS) return markdown(text);
  const unfold = button("Show all", () => node.replaceWith(markdown(text)), { look: "link" });
  const node = box("div", markdown(`${text.slice(0, SHOWN_CHARS).toWellFormed()}…`), unfold);
  return node;
}
