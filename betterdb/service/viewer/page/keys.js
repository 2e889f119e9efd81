// The keyboard. Whatever has a data-key attribute is pressed by that key.

import { box } from "./dom.js";
import { closePane } from "./panes/frame.js";
import { picker } from "./projects.js";
import { current, link } from "./route.js";
import { dialog } from "./widgets.js";

const HELP = [
  ["1…5", "Go to a view"],
  ["[ ]", "Previous or next tab"],
  ["/ g", "Search; choose a project"],
  ["j k", "Next or previous row; the arrows work too"],
  ["Enter Esc", "Move into the pane, to scroll it; close it"],
  ["y n", "Confirm or dismiss a suggested fact"],
  ["i n", "Go to a transcript's next injection; call an item not useful"],
  ["+ e r", "Add, correct or replace a fact"],
  ["p a c", "Pin; archive or restore; close a thread"],
  ["u", "Undo"],
  ["r h", "Copy a conversation's resume command; its hand-off"],
  ["d f", "Jump to a date; filter"],
  ["s x", "Share; forget"],
  ["Ctrl+Enter", "Confirm a dialog"],
  ["t", "Light or dark"],
];

const one = (selector) => document.querySelector(selector);

export function showKeys() {
  const rows = HELP.map(([names, does]) => [
    box(
      "dt",
      names.split(" ").map((name) => box("kbd", name)),
    ),
    box("dd", does),
  ]);
  dialog("Keys", box("dl.pairs", rows));
}

export function onKey(event) {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.isComposing || one("dialog[open]")) return;
  const action = event.target.matches("input, textarea, select") ? inField(event) : outside(event);
  if (action) {
    event.preventDefault();
    action();
  }
}

function inField({ key, target }) {
  if (key === "Escape" || (key === "Enter" && target.matches("#project, [type=date]")))
    return () => one("#view").focus();
  if (target.id === "query" && key === "ArrowDown") return () => step(1);
}

function outside({ key, target, repeat }) {
  const isReading = one("#detail").contains(target);
  if (key === "j" || (key === "ArrowDown" && !isReading)) return () => step(1);
  if (key === "k" || (key === "ArrowUp" && !isReading)) return () => step(-1);
  if (key === "Enter" && target.matches("#view .row[aria-current]")) return () => one("#detail").focus();
  if (key === "Escape") return closePane;
  if (key === "g") return () => picker.focus();
  if (key === "/") return search;
  if (key === "[") return () => one(".tabs [aria-current]")?.previousElementSibling?.click();
  if (key === "]") return () => one(".tabs [aria-current]")?.nextElementSibling?.click();
  const control = !repeat && controlFor(key, target);
  return control && (() => press(control));
}

/** A row's button that is out of sight is only brought into view: nobody should answer what they cannot read. */
function press(control) {
  const [{ top, bottom }, view] = [control, one("#view")].map((node) => node.getBoundingClientRect());
  const item = control.closest("#view .item");
  if (item && (top < view.top || bottom > view.bottom)) item.querySelector(".row").focus();
  else if (control.matches("input")) control.focus();
  else control.click();
}

/** The focused row's control, or the pane's, or one of the page. With no pane, the first suggestion needs no focus. */
function controlFor(key, target) {
  const pane = one("#detail:not([hidden])");
  const all = [...document.querySelectorAll("[data-key]")].filter((node) => node.dataset.key === key);
  const found =
    all.find((node) => target.closest(".item")?.contains(node)) ??
    all.find((node) => pane?.contains(node) && !node.closest(".item")) ??
    all.find((node) => !node.closest("#detail") && (!node.closest(".item") || (!pane && node.closest(".suggestion"))));
  // A pane that is loading still shows the buttons of the memory before.
  return !found?.closest("#detail[aria-busy=true]") && found;
}

function step(by) {
  const rows = [...document.querySelectorAll("#view .row")];
  const focused = rows.findIndex((row) => (row.closest(".item") ?? row).contains(document.activeElement));
  const at = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent);
  // The open row has left its place, as an archived one does, and the focus is on the next already.
  const [open, id] = [current().memory ?? current().conversation, rows[focused]?.href && rows[focused].dataset.id];
  const isAhead = by > 0 && open && id && id !== open;
  const next = rows[at < 0 ? 0 : isAhead ? at : at + by];
  if (!next) return at >= 0 && by > 0 && one("#view .more:not([hidden])")?.click();
  next.focus();
  if (next.href) location.replace(next.href);
  else closePane();
}

function search() {
  if (current().view === "search") return one("#query").select();
  const fields = new URLSearchParams(one("#views [href^='#search']").hash.split("?")[1]);
  location.hash = link("search", { ...Object.fromEntries(fields), tab: null });
}
