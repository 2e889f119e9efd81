// Forgetting by filter, with a preview of what would go.

import { askToForget, extent } from "../actions.js";
import { call, given } from "../api.js";
import { el } from "../dom.js";
import { reload } from "../route.js";
import { memoryRow } from "../rows.js";
import { button, empty, field, title } from "../widgets.js";

const FIELDS = {
  matching: ["Containing", "whole words"],
  conversation: ["Conversation", "session id"],
  since: ["Since", "2026-03-01"],
  until: ["Until", "2026-03-31"],
};

export const forget = { label: "Forget", frame, draw };

// Not kept in the address, as other views' fields are: the browser's history would hold the words to be forgotten.
let conditions = {};
// The preview on the page. Typing voids it.
let shown = null;

function frame() {
  conditions = {};
  function onchange() {
    conditions = given(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
    reload();
  }
  function oninput() {
    conditions = {};
    shown?.replaceChildren(empty("Press Enter for a preview"));
  }
  function onsubmit(event) {
    event.preventDefault();
    onchange();
  }
  const fields = Object.entries(FIELDS).map(([name, [label, placeholder]]) =>
    field(label, el("input", { name, placeholder, spellcheck: "false" })),
  );
  const form = el(
    "form",
    { autocomplete: "off", onchange, oninput, onsubmit },
    title("Forget", "Removes what meets all of the conditions, and what was derived from it. Enter shows a preview."),
    el(".fields", null, fields),
    el("button", { hidden: true }),
  );
  return form;
}

async function draw({ project }) {
  const stated = Object.entries(conditions).map(([name, value]) => `${FIELDS[name][0]}: ${value}`);
  if (!stated.length) return empty("Give a condition", project ? wholeProject(project) : "It applies to all projects.");
  const request = given({ ...conditions, project });
  const asked = conditions;
  const preview = await call("forget", request);
  if (asked !== conditions) return empty("Press Enter for a preview");
  if (!preview.memories && !preview.turns && !preview.queued && !preview.labels.length) return empty("Nothing matches");
  const where = `In ${project ? "this project" : "all projects"}`;
  const ask = () => askToForget(request, [where, ...stated].join("\n"), preview);
  const rows = (hits) =>
    el(
      ".list",
      null,
      hits.map((hit) => memoryRow(hit)),
    );
  shown = el(
    "div",
    null,
    el(".notice.spread", null, `${where}: ${extent(preview)}.`, button("Forget these…", ask, { look: "danger" })),
    rows(preview.matched),
    preview.shortened.length > 0 && [el("p.muted", null, "These lose only some words:"), rows(preview.shortened)],
  );
  return shown;
}

function wholeProject(project) {
  const ask = () => askToForget({ project }, "Every conversation and memory of this project");
  return button("Forget this whole project…", ask, { look: "risky" });
}
