// Where the reader was: how far each list was extended, and where it was scrolled to. It outlasts a reload.

import { paneLink } from "./route.js";

const KEPT = 200;
const NEIGHBOURS = 40;
const kept = new Map(JSON.parse(sessionStorage.places ?? "[]"));

function keep(key, value) {
  kept.delete(key);
  kept.set(key, value);
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
}

export function savePlaces() {
  sessionStorage.places = JSON.stringify([...kept]);
}

/** How far a list of the present view has been extended. */
export function extent(name) {
  const key = `${name} ${paneLink({})}`;
  return { get: () => kept.get(key), set: (value) => keep(key, value) };
}

/** Note the row or turn at the top of a scroller, as heights above it may differ the next time. */
export function notePlace(scroller) {
  if (!scroller.dataset.place || scroller.hidden) return;
  const { top } = scroller.getBoundingClientRect();
  const anchor = anchors(scroller).find((node) => node.getBoundingClientRect().bottom > top);
  const offset = anchor && anchor.getBoundingClientRect().top - top;
  keep(scroller.dataset.place, { scrolled: scroller.scrollTop, anchor: anchor?.dataset.anchor, offset });
}

/** Scroll to where `key` was left. A new one starts at what is sought in it, or else at the top. */
export function returnToPlace(scroller, key) {
  scroller.dataset.place = key;
  const place = kept.get(key);
  const anchor = place?.scrolled > 0 && anchors(scroller).find((node) => node.dataset.anchor === place.anchor);
  const sought = !place && scroller.querySelector(".sought");
  if (anchor) layOutAround(anchor);
  scroller.scrollTop = place?.scrolled ?? 0;
  if (sought) bringIntoView(sought);
  if (anchor)
    scroller.scrollTop += anchor.getBoundingClientRect().top - scroller.getBoundingClientRect().top - place.offset;
}

export function bringIntoView(node) {
  layOutAround(node);
  node.scrollIntoView();
}

/** Turns are laid out only once they are in sight, which would move the place that was just scrolled to. */
function layOutAround(node) {
  const entry = node.closest(".entry");
  if (!entry) return;
  const [all, at] = [[...entry.parentNode.children], Number(entry.dataset.anchor)];
  for (const each of all.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS)) each.style.contentVisibility = "visible";
}

const anchors = (scroller) => [...scroller.querySelectorAll("[data-anchor]")];
