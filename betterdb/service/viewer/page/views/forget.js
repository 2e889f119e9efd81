// Forgetting by conditions, with a preview of what would go.

import { call, given } from "../api.js";
import { box, el } from "../dom.js";
import { askToForget, extentOf, losses } from "../forgetting.js";
import { projectName } from "../projects.js";
import { current, reload } from "../route.js";
import { row } from "../rows.js";
import { button, empty, field, hint, toast } from "../widgets.js";

const FIELDS = {
  matching: ["Containing", "whole words"],
  conversation: ["Conversation", "session id"],
  since: ["Since", "2026-03-01"],
  until: ["Until", "2026-03-31"],
};

export const forget = { label: "Forget", frame, draw };

// Not kept in the address, as other views' fields are: the browser's history would hold the words to be forgotten.
let typed = {};
/** Whether a preview of `typed` was asked for. Typing voids it. */
let isPreviewed = false;

function frame() {
  function oninput() {
    typed = given(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
    if (isPreviewed) ((isPreviewed = false), reload());
  }
  function onsubmit(event) {
    event.preventDefault();
    isPreviewed = true;
    reload();
  }
  const fields = Object.entries(FIELDS).map(([name, [label, placeholder]]) =>
    field(label, el("input", { name, placeholder, value: typed[name], spellcheck: "false" })),
  );
  fields[0].querySelector("input").dataset.key = "f";
  const form = el(
    "form",
    { autocomplete: "off", oninput, onsubmit },
    hint("Removes for good what meets all of the conditions, and what was derived from it."),
    box(".fields", fields),
    box(".actions", box("button", "Preview"), button("Forget these…", ask, { look: "risky" })),
  );
  return form;
}

const where = (project) => `In ${project ? projectName(project, "this project") : "all projects"}`;

function ask() {
  const { project } = current();
  const stated = Object.entries(typed).map(([name, value]) => `${FIELDS[name][0]}: ${value}`);
  if (!stated.length) return toast("Give a condition first.");
  return askToForget(given({ ...typed, project }), [where(project), ...stated].join("\n"));
}

async function draw({ project }) {
  if (!isPreviewed || !Object.keys(typed).length) {
    const whole = () =>
      askToForget({ project }, `Every conversation and memory of ${projectName(project, "this project")}`);
    const help = project ? null : "It applies to all projects.";
    return empty(
      "Give conditions, and press Enter for a preview",
      help,
      project && button("Forget this whole project…", whole, { look: "risky" }),
    );
  }
  const preview = await call("forget-preview", given({ ...typed, project }));
  if (!extentOf(preview)) return empty("Nothing matches");
  return [
    box("p.notice", `${where(project)}: ${extentOf(preview)}.`),
    losses(preview, ({ id }, ...parts) => row({ memory: id }, parts)),
  ];
}
