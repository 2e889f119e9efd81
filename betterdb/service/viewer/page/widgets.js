// Small parts that several views use.

import { box, el, fill } from "./dom.js";
import { number } from "./format.js";
import { extent } from "./places.js";
import { link } from "./route.js";

const ROWS_AT_ONCE = 100;

/** A message of ours, with the commands that it names set as code. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? box("code", part) : part));

export const badge = (text, tone = "plain") => el("span.badge", { "data-tone": tone }, text);
export const notice = (text) => box("p.notice", prose(text));
export const hint = (text) => box("p.hint", prose(text));
export const failure = (error) => el("p.notice.bad", { role: "alert" }, prose(error.message));
export const empty = (text, help, ...more) => box(".empty", box("strong", text), help && box("p", prose(help)), more);
export const field = (label, input) => box("label.field", box("span", label), input);
export const dotted = (...items) => items.filter(Boolean).map((item) => box("span.dotted", item));
export const figure = (value, label) => box(".figure", box("strong", value), box("span", label));
export const key = (name) => el("kbd", { "aria-hidden": "true" }, name);

/** A part of a view under its heading. `aside` stands at the heading's other end. */
export function section(heading, aside, ...children) {
  return el("section", { "aria-label": heading }, box(".spread", box("h2", heading), aside), children);
}

/** Links to the tabs of a view, which keep the fields in `kept`. The first is the default. */
export function tabs(route, labels, kept = {}) {
  const names = Object.keys(labels);
  const links = names.map((name, at) => {
    const href = link(route.view, { ...kept, tab: at ? name : null });
    return el("a", { href, "aria-current": name === tabOf(route, labels) && "page" }, labels[name]);
  });
  return el("nav.tabs", { "aria-label": "Tabs" }, links);
}

export const tabOf = ({ tab }, table) => (Object.hasOwn(table, tab) ? tab : Object.keys(table)[0]);

/** Names and their values, less those that have none. */
export function pairs(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return box(
    "dl.pairs",
    known.map(([name, value]) => [box("dt", name), box("dd", value)]),
  );
}

/** A list that shows its first rows, and the others on request. With a `name`, it remembers how many. */
export function longList(items, draw, { name, first = ROWS_AT_ONCE } = {}) {
  const [list, shown] = [el(".list"), name && extent(name)];
  function show(end) {
    list.append(...items.slice(list.children.length, end).map((item) => draw(item)));
    const left = items.length - list.children.length;
    fill(more, `Show more (${number(left)} left)`).hidden = !left;
    shown?.set(end);
  }
  const more = button("", () => show(list.children.length + ROWS_AT_ONCE), { look: "more" });
  show(shown?.get() ?? first);
  return items.length > 0 && [list, more];
}

/** Folded content, which is made when it is first unfolded. */
export function fold(look, summary, make, { open = false } = {}) {
  const ontoggle = () => node.children.length === 1 && node.append(box(".unfolded", make()));
  const node = el(`details.${look}`, { ontoggle, open }, box("summary", summary));
  if (open) ontoggle();
  return node;
}

/** A button whose work may take a while or fail. `key` presses it from the keyboard. */
export function button(label, work, { key: name, look = "plain" } = {}) {
  async function onclick() {
    if (node.ariaBusy === "true") return;
    node.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      toast(error.message, { tone: "bad" });
    } finally {
      node.ariaBusy = "false";
    }
  }
  const node = el(`button.${look}`, { type: "button", "data-key": name, onclick }, label, name && key(name));
  return node;
}

let toastTimer;
/** What takes back each change of the present run, the latest last. */
let undos = [];

/** Say what was done. `undo` takes it back, and then the change before it is offered. */
export function toast(text, { tone = "plain", undo } = {}) {
  undos = undo ? [...undos, undo] : [];
  async function takeBack() {
    await undo();
    undos = undos.filter((each) => each !== undo);
    const earlier = undos.pop();
    toast(earlier ? "Undone. The change before it can be undone too." : "Undone.", { undo: earlier });
  }
  const offer = undo && button("Undo", takeBack, { key: "u", look: "link" });
  const node = fill(document.querySelector("#toast"), el("p", { "data-tone": tone }, text, offer));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (fill(node), (undos = [])), tone === "bad" || undo ? 15_000 : 5_000);
}

export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** Ask before doing `work`. If that fails, the dialog stays and says why, so nothing typed is lost. */
export function dialog(heading, body, { verb, work, look = "primary", onCancel, onEscape } = {}) {
  const problem = el("div");
  const submit = verb && box(`button.${look}`, verb);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await work();
      node.close();
    } catch (error) {
      fill(problem, failure(error));
      submit.disabled = false;
    }
  }
  function onkeydown(event) {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) (event.preventDefault(), submit.click());
  }
  const cancel = el(
    "button",
    { type: "button", onclick: () => (onCancel?.(), node.close()) },
    verb ? "Cancel" : "Close",
  );
  const form = el("form", { onsubmit }, box("h2", heading), body, problem, box(".buttons", cancel, submit));
  const events = { onclose: () => node.remove(), oncancel: () => onEscape?.(), onkeydown };
  const node = el("dialog", { "aria-label": heading, ...events }, form);
  document.body.append(node);
  node.showModal();
  (node.querySelector("textarea") ?? cancel).focus();
}

/** Run `step` now and then every so often, for as long as `node` is on a page that someone can see. */
export async function poll(node, ms, step) {
  await step();
  (function again() {
    setTimeout(async () => {
      if (!node.isConnected) return;
      if (!document.hidden) await step();
      again();
    }, ms);
  })();
}
