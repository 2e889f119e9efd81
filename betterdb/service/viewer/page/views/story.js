// One file, symbol, package, service, person or error: what it is named with, and its story.

import { call, within } from "../api.js";
import { box, el } from "../dom.js";
import { clip, number } from "../format.js";
import { HUES, neighbourhood } from "../neighbourhood.js";
import { go, link } from "../route.js";
import { memoryRow } from "../rows.js";
import { button, empty, section } from "../widgets.js";

const STEPS = [30, 200, 999];

export async function story({ q, project, most }) {
  const limit = STEPS.find((step) => step === Number(most)) ?? STEPS[0];
  const { memories, related } = await call("about", { ...within(project), name: q, limit: limit + 1 });
  if (!memories.length)
    return empty("No memory names this", "Give one name: a file, symbol, package, service, person or error.");
  const types = Object.keys(HUES).filter((type) => related.some((entity) => entity.type === type));
  const legend = box(
    ".meta",
    types.map((type) => box("span", dot(type), type)),
  );
  const more = STEPS.find((step) => step > limit);
  const cut = box(
    ".notice.spread",
    `Only the latest ${number(limit)} are shown.`,
    more && button("Show earlier ones", () => go({ most: more })),
  );
  const rows = memories.slice(-limit).map((hit) => memoryRow(hit, { query: q }));
  return [
    related.length > 0 && box(".picture", box(".wide", neighbourhood(q, related)), legend),
    section("In time order", null, memories.length > limit && cut, box(".list", rows)),
  ];
}

export async function oftenNamed(project) {
  const chips = (await call("entities", within(project))).map(({ type, name }) =>
    el("a.chip", { href: link("search", { tab: "story", q: name }), title: type }, dot(type), clip(name, 50)),
  );
  return chips.length > 0 && section("Often named lately", null, box(".chips", chips));
}

const dot = (type) => el("i.dot", { "data-hue": HUES[type] });
