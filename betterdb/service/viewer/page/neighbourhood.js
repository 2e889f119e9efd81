// An entity among those that are most often named with it.

import { svg } from "./dom.js";
import { clip } from "./format.js";
import { link } from "./route.js";

export const HUES = { file: 0, symbol: 1, package: 2, service: 3, person: 4, error: 5 };
const [WIDTH, ACROSS, DOWN] = [640, 140, 96];
const LABEL_CHARS = 24;

export function neighbourhood(name, neighbours) {
  const sorted = neighbours.toSorted((one, other) => HUES[one.type] - HUES[other.type]);
  const half = Math.ceil(sorted.length / 2);
  const placed = [...arc(sorted.slice(0, half), -1), ...arc(sorted.slice(half), 1)];
  const edges = placed.map(({ x, y }) => svg("path", { d: `M0,0 C${x / 2},0 ${x / 2},${y} ${x},${y}` }));
  const top = Math.min(...placed.map(({ y }) => y)) - 28;
  const box = `${-WIDTH / 2} ${top} ${WIDTH} ${-2 * top}`;
  const attributes = { viewBox: box, role: "group", "aria-label": `What is named with ${name}` };
  return svg("svg.graph", attributes, edges, placed.map(node), centre(name));
}

/** Each gets a line of its own on one side, so that no two labels can overlap. */
function arc(entities, side) {
  const gap = Math.min(48, (2 * DOWN) / Math.max(1, entities.length - 1));
  return entities.map((entity, at) => {
    const y = (at - (entities.length - 1) / 2) * gap;
    return { ...entity, y, x: side * (ACROSS - 35 * (y / DOWN) ** 2) };
  });
}

function node({ name, type, x, y }) {
  const label = clip(type === "file" ? name.split("/").at(-1) : name, LABEL_CHARS);
  return svg(
    "a",
    { href: link("search", { tab: "story", q: name }) },
    svg("title", null, `${name} (${type})`),
    svg("circle", { cx: x, cy: y, r: 7, "data-hue": HUES[type] }),
    svg("text", { x: x + Math.sign(x) * 15, y, "text-anchor": x < 0 ? "end" : "start" }, label),
  );
}

function centre(name) {
  const label = clip(name.split("/").at(-1) || name, 20);
  const width = 24 + 7.2 * label.length;
  const pill = svg("rect", { x: -width / 2, y: -14, width, height: 28, rx: 14 });
  return svg("g.centre", null, pill, svg("text", { "text-anchor": "middle" }, label));
}
