// The dialogs in which a memory is written: adding, correcting and replacing.

import { call, given } from "./api.js";
import { box, el } from "./dom.js";
import { isInProfile, projectName } from "./projects.js";
import { NO_PANE, current, drift, reload } from "./route.js";
import { dialog, field, hint, toast } from "./widgets.js";

const KINDS = { decision: "Decision", pattern: "Pattern", warning: "Warning", thread: "Open thread" };

/** What was typed into a dialog that Esc closed. Only Cancel throws it away. */
const drafts = new Map();

function writingDialog(heading, { draft, label, text = "", more, save }) {
  const input = el(
    "textarea",
    { rows: 5, "aria-label": label, placeholder: label, dir: "auto" },
    drafts.get(draft) ?? text,
  );
  function onEscape() {
    drafts.set(draft, input.value);
    if (input.value !== text) toast("Not saved. What you typed is there when you open it again.");
  }
  async function work() {
    const { id, done } = await save(input.value);
    drafts.delete(draft);
    toast(done.join(" "));
    drift({ ...NO_PANE, memory: id });
    reload();
  }
  dialog(heading, [input, more], { verb: "Save", work, onEscape, onCancel: () => drafts.delete(draft) });
}

export function correct({ id, text }) {
  async function save(text) {
    const saved = await call("update", { id, text });
    return { id: saved.id, done: [saved.id === id ? "Nothing was changed." : "Corrected.", ...saved.notices] };
  }
  const more = hint("The old text stays in its history.");
  writingDialog("Correct", { draft: `correct ${id}`, label: "The correct text", text, more, save });
}

export function addFact() {
  factDialog("Add a fact", { project: current().project, kind: current().tab === "threads" ? "thread" : "decision" });
}

export function replaceFact(old) {
  const project = isInProfile(old) ? null : (current().project ?? old.project_id);
  factDialog("Replace", { project, kind: old.kind, old });
}

function factDialog(heading, { project, kind, old }) {
  const option = ([value, label]) => el("option", { value, selected: value === kind }, label);
  const kinds = box("select", Object.entries(KINDS).map(option));
  const places = [project && [project, projectName(project, "This project")], ["", "All my projects (profile)"]];
  const place = box("select", places.filter(Boolean).map(option));
  async function save(text) {
    const where = given({ project: place.value || project, everywhere: !place.value });
    const request = { text, kind: kinds.value, ...where, replaces: old ? [old.id] : [] };
    const { id, related, notices } = await call("remember", request);
    if (related.length) setTimeout(() => askWhatItEnds(request, related)); // once this dialog has closed
    return { id, done: [old ? "Replaced." : "Saved.", ...notices] };
  }
  const more = [
    box(".fields", field("Kind", kinds), field("Holds in", place)),
    old && [
      hint("It takes the place of this, which stays in its history:"),
      el("blockquote.text", { dir: "auto" }, old.text),
    ],
  ];
  writingDialog(heading, { draft: `fact ${old?.id}`, label: "One sentence that makes sense by itself", more, save });
}

function askWhatItEnds(request, related) {
  const choices = related.map(({ id, text }) => box("label.check", el("input", { type: "checkbox", value: id }), text));
  async function work() {
    const replaces = choices
      .map((each) => each.firstChild)
      .filter((each) => each.checked)
      .map((each) => each.value);
    if (replaces.length) await call("remember", { ...request, replaces });
    reload();
  }
  dialog("Saved. Does it replace one of these?", choices, { verb: "Done", work });
}
