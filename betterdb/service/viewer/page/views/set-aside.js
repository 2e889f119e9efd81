// The items that failed for good. Each can be read, tried again or discarded.

import { call } from "../api.js";
import { box, el } from "../dom.js";
import { count, number, shortId } from "../format.js";
import { reload } from "../route.js";
import { badge, button, dialog, dotted, hint, longList, section, toast } from "../widgets.js";

const LISTED = 1_000;

export async function setAside() {
  const { items, total } = await call("failed", { limit: LISTED });
  const retryAll = button("Retry all", () => retry({}), { key: "r" });
  const cut = total > items.length && hint(`These are the first ${number(items.length)} of ${number(total)}.`);
  return total > 0 && section("Set aside", retryAll, longList(items, item, { first: 10 }), cut);
}

function item({ lane, id, error, session_id }) {
  const labels = box(".meta", badge(lane, "red"), dotted(id, session_id && `conversation ${shortId(session_id)}`));
  const tools = [
    button("Read", () => read(id)),
    button("Retry", () => retry({ id })),
    button("Discard", () => discard(id), { look: "risky" }),
  ];
  return box(".item", box(".cell", box("p.text", error), labels), box(".tools", tools));
}

async function textOf(id) {
  const [{ text }] = (await call("failed", { id })).items;
  return text ? el("pre.verbatim", { tabindex: 0 }, text) : hint("It has no text of its own.");
}

async function read(id) {
  dialog("Set aside", await textOf(id));
}

async function retry(which) {
  toast(`Queued again: ${count((await call("failed", { ...which, replay: true })).total, "item")}.`);
  reload();
}

async function discard(id) {
  async function work() {
    await call("failed", { id, discard: true });
    toast("Discarded.");
    reload();
  }
  dialog("Discard it for good?", await textOf(id), { verb: "Discard", look: "danger", work });
}
