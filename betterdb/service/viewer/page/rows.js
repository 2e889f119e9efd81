// The rows of a list. Each opens something in the pane beside it.

import { box, el } from "./dom.js";
import { clip, count, day } from "./format.js";
import { inline } from "./markdown.js";
import { excerpt } from "./marking.js";
import { isInProfile, projectName } from "./projects.js";
import { current, paneLink } from "./route.js";
import { badge, dotted } from "./widgets.js";

const KIND_NAMES = { summary: "card", doc: "document" };

/** `target` is { memory: id } or { conversation: id }. */
export function row(target, ...children) {
  const id = target.memory ?? target.conversation;
  return el("a.row", { href: paneLink(target), "data-id": id, "data-anchor": id }, children);
}

export function memoryRow(hit, { query, more } = {}) {
  const isPutAway = hit.archived || hit.closed || hit.replaced_by;
  const node = row({ memory: hit.id }, excerpt(hit.text, query), memoryLabels(hit), more);
  node.classList.toggle("put-away", Boolean(isPutAway));
  return node;
}

export function memoryLabels(hit) {
  const from = hit.kind !== "summary" && clip(hit.conversation_title ?? "", 70);
  const origin = dotted(KIND_NAMES[hit.kind] ?? hit.kind, day(hit.created_at), projectLabel(hit), from);
  return box(".meta", states(hit), origin);
}

/** The project of a memory or a card, unless that goes without saying. */
function projectLabel(hit) {
  if (isInProfile(hit)) return "your profile";
  return !current().project && projectName(hit.project_id, hit.project);
}

function states(hit) {
  // The history names the other memory better than its id does.
  const marks = (hit.marks ?? []).filter((mark) => !mark.startsWith("replaced by"));
  return [
    hit.archived && badge("archived", "amber"),
    hit.replaced_by && badge("replaced", "amber"),
    hit.closed && badge("closed", "amber"),
    marks.map((mark) => badge(mark.replace(/ with \w{16}$/, "").replace(/ by [0-9a-f]{16} of /, " since "), "amber")),
    hit.is_suggested && badge("suggested"),
    (hit.pinned || hit.is_pinned) && badge("pinned", "accent"),
    hit.author && badge(`shared by ${hit.author}`, "green"),
  ];
}

/** `when` says when it was, in the words that suit the list. */
export function cardRow(card, when, ...more) {
  const { session_id, title, outcome, branch, commits, references } = card;
  const made = [commits.length > 0 && count(commits.length, "commit"), ...references.slice(0, 2)];
  return row(
    { conversation: session_id },
    el("p.text.headline", { dir: "auto" }, inline(title)),
    outcome && el("p.text.outcome", { dir: "auto" }, inline(outcome)),
    box(".meta", dotted(when, projectLabel(card), clip(branch, 40), ...made)),
    more,
  );
}

export function markOpenRows() {
  const { memory, conversation } = current();
  for (const node of document.querySelectorAll(".row[data-id]")) {
    node.ariaCurrent = node.dataset.id === (memory ?? conversation) ? "true" : null;
  }
}
