// The shell: the top bar, and drawing whatever the address names.

import { el, fill } from "./dom.js";
import { onKey, showKeys } from "./keys.js";
import { conversationPane } from "./panes/conversation.js";
import { memoryPane } from "./panes/memory.js";
import { notePlace, returnToPlace, savePlaces } from "./places.js";
import { loadProjects, picker } from "./projects.js";
import { address, current, link } from "./route.js";
import { markOpenRows } from "./rows.js";
import { conversations } from "./views/conversations.js";
import { facts } from "./views/facts.js";
import { home } from "./views/home.js";
import { more } from "./views/more.js";
import { search } from "./views/search.js";
import { failure, poll } from "./widgets.js";

// A view's `draw(route)` returns its content. Its `frame(route)`, if any, stays above that while the user types in it.
const VIEWS = { home, conversations, facts, search, more };
const HEARTBEAT_MS = 20_000;

const [main, pane] = ["#view", "#detail"].map((id) => document.querySelector(id));
const content = el(".content");
/** The fields that each view was left with. Its link leads back there. */
const left = {};
let drawn = {};

function draw({ again = false } = {}) {
  const { memory, conversation, at, ...route } = current();
  if (!Object.hasOwn(VIEWS, route.view)) return location.replace(link("home"));
  const view = VIEWS[route.view];
  const next = {
    view: route.view,
    frame: [route.view, route.project, route.tab].join(),
    content: address(route),
    pane: (memory || conversation) && [memory, conversation, at].join(),
  };
  [main, pane].forEach(notePlace);
  const openRow = main.querySelector(".row:focus") ?? main.querySelector(".row[aria-current]");

  // After Back, or a link, the fields no longer say what the address does.
  const isTyping = main.querySelector("form")?.dataset.address === next.content;
  if (next.frame !== drawn.frame) (fill(content), delete main.dataset.place);
  if (next.frame !== drawn.frame || (next.content !== drawn.content && !isTyping)) {
    fill(main, view.frame?.(route), content);
    if (!next.pane && document.activeElement !== picker) {
      const query = (route.view !== drawn.view || !route.q) && main.querySelector(".query");
      (query || main).focus();
      if (query) query.select();
    }
  }
  drawTop((left[route.view] = route));
  if (again || next.content !== drawn.content) load(main, content, next.content, () => view.draw(route));

  pane.hidden = !next.pane;
  if (again || next.pane !== drawn.pane) {
    const make = () => next.pane && (memory ? memoryPane(memory) : conversationPane(conversation, at));
    load(pane, pane, `${historyEntry()} ${next.pane}`, make);
  }
  if (drawn.pane && !next.pane && next.content === drawn.content) openRow?.focus({ preventScroll: true });
  drawn = next;
  markOpenRows();
}

/** Name this step of the history. A pane keeps its place for Back and reload, but not when it is opened anew. */
function historyEntry() {
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  return history.state;
}

const loads = new Map();

/** What is there stays until the new content is ready. An answer that a later request overtook is dropped. */
async function load(scroller, node, place, make) {
  const ticket = Symbol();
  loads.set(node, ticket);
  node.ariaBusy = "true";
  const made = await Promise.resolve().then(make).catch(failure);
  if (loads.get(node) !== ticket) return;
  notePlace(scroller);
  const focused = [...node.querySelectorAll(".row")].indexOf(document.activeElement);
  const [hadFocus, anchor] = [node.contains(document.activeElement), document.activeElement?.dataset.anchor];
  fill(node, made).ariaBusy = "false";
  const rows = [...node.querySelectorAll(".content .row")];
  const same = rows.find((row) => anchor && row.dataset.anchor === anchor && !row.matches(".put-away"));
  if (hadFocus) (same ?? rows[focused] ?? scroller).focus({ preventScroll: true });
  markOpenRows();
  returnToPlace(scroller, place);
}

function drawTop({ view, project }) {
  const links = Object.entries(VIEWS).map(([name, { label }], at) => {
    const href = name === view ? link(name) : address({ ...left[name], view: name, project });
    return el("a", { href, "data-key": at + 1, "aria-current": name === view && "page" }, label);
  });
  fill(document.querySelector("#views"), links);
  picker.value = project ?? "";
  document.title = `${VIEWS[view].label} · BetterDB Memory`;
}

// The choice is a cookie, because the port, and with it the page's own storage, changes with each service.
function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  document.cookie = `betterdb-theme=${root.dataset.theme}; max-age=31536000; SameSite=Strict`;
}

document.documentElement.dataset.theme = document.cookie.match(/betterdb-theme=(light|dark)/)?.[1] ?? "";
document.querySelector("#theme").onclick = switchTheme;
document.querySelector("#help").onclick = showKeys;

// The token has been spent on a cookie by now, and leaves the address bar.
const project = new URLSearchParams(location.search).get("project");
history.replaceState(history.state, "", `/${location.hash || address({ view: "home", project })}`);

await poll(picker, HEARTBEAT_MS, loadProjects); // this also keeps the service from ending as idle
addEventListener("keydown", onKey);
addEventListener("hashchange", () => draw());
addEventListener("changed", () => (draw({ again: true }), loadProjects()));
addEventListener("pagehide", () => ([main, pane].forEach(notePlace), savePlaces()));
draw();
