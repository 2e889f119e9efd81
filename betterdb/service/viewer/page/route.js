// What is shown is kept in the address, as #view?name=value, so that back, forward and reload work.

import { given } from "./api.js";

/** The fields that say what the pane shows. `at` is the memory or the injection to scroll a conversation to. */
export const NO_PANE = { memory: null, conversation: null, at: null };

export function current() {
  const [view, query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

export function address({ view, ...fields }) {
  const query = new URLSearchParams(given(fields));
  query.sort();
  return `#${view}${query.size ? "?" : ""}${query}`;
}

/** The address of another view of the same project. */
export function link(view, fields = {}) {
  return address({ view, project: current().project, ...fields });
}

/** The address of this view with something else in its pane. */
export function paneLink(target) {
  return address({ ...current(), ...NO_PANE, ...target });
}

export function go(changes) {
  location.hash = address({ ...current(), ...changes });
}

/** Like `go`, but it leaves no step in the history: for typing, and for walking through a list. */
export function drift(changes) {
  location.replace(address({ ...current(), ...changes }));
}

/** Have everything loaded again, after a change to the store. */
export function reload() {
  dispatchEvent(new Event("changed"));
}
