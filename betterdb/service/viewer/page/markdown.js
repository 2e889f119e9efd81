// Sets Markdown as elements, built one by one. HTML in it stays text, and so do links and images: nothing can load.

import { box, el } from "./dom.js";

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^#{1,6} +(.*)/;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,})\s*$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+•]|(\d{1,9})[.)]) +/;
const TABLE_RULE = /^(?=.*-)(?=.*\|)[ |:-]+$/;
const DEEPEST = 8;
// Each repeat is bounded, so that no text can make the search slow.
const INLINE = new RegExp(
  [
    /(?<ticks>``?)(?<code>[^`\n]{1,1000})\k<ticks>/,
    /(?<![\w/*])\*\*(?<bold>[^\s/*](?:[^*\n]|\*(?!\*)){0,500})\*\*/,
    /(?<![\w/*])\*(?<slanted>[^\s/*.][^*\n]{0,200})(?<!\s)\*(?![\w/*])/,
    /(?<![\w\]])!?\[(?<label>[^[\]\n]{1,200})\]\((?<target>[^()\s]{1,500})\)/,
  ]
    .map((each) => each.source)
    .join("|"),
  "g",
);

/** The text's blocks. Those on the lines from `marked[0]` to `marked[1]` get the class `quoted`. */
export function markdown(text, marked) {
  const made = [...blocks(text.split("\n"), 0)].map(({ node, start, end }) => {
    if (marked && start <= marked[1] && end > marked[0]) node.classList.add("quoted");
    return node;
  });
  return el(".prose", { dir: "auto" }, made);
}

export function inline(text) {
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(INLINE)) {
    const { code, bold, slanted, label, target } = match.groups;
    parts.push(text.slice(at, match.index));
    if (code) parts.push(box("code", code));
    else if (label && !target.includes("//") && target.includes(label)) parts.push(el("u", { title: target }, label));
    else if (label) parts.push(inline(label), box("span.muted", ` (${target})`));
    else parts.push(box(bold ? "strong" : "em", inline(bold ?? slanted)));
    at = match.index + match[0].length;
  }
  return [...parts, text.slice(at)];
}

function* blocks(lines, depth) {
  for (let start = 0; start < lines.length; start++) {
    if (!lines[start].trim()) continue;
    const [node, end] = block(lines, start, depth);
    yield { node, start, end };
    start = end - 1;
  }
}

const nested = (lines, depth) => [...blocks(lines, depth + 1)].map(({ node }) => node);

/** The block that starts at a line, and the number of the line after it. */
function block(lines, start, depth) {
  const line = lines[start];
  function until(isPast) {
    let end = start + 1;
    while (end < lines.length && !isPast(lines[end], end)) end++;
    return end;
  }
  const fence = line.match(FENCE)?.[1];
  if (fence) {
    const end = until((each) => each.trim().startsWith(fence) && /^\s*[`~]+\s*$/.test(each));
    return [box("pre", box("code", lines.slice(start + 1, end).join("\n"))), end + 1];
  }
  if (HEADING.test(line)) return [box("h4", inline(line.match(HEADING)[1])), start + 1];
  if (RULE.test(line)) return [el("hr"), start + 1];
  if (QUOTE.test(line) && depth < DEEPEST) {
    const end = until((each) => !QUOTE.test(each));
    const inner = lines.slice(start, end).map((each) => each.replace(QUOTE, ""));
    return [box("blockquote", nested(inner, depth)), end];
  }
  if (ITEM.test(line) && depth < DEEPEST) return list(lines, start, depth);
  if (startsTable(lines, start)) {
    const end = until((each) => !each.includes("|"));
    return [table(line, lines.slice(start + 2, end)), end];
  }
  const breaks = (each) => !each.trim() || [FENCE, HEADING, RULE, QUOTE, ITEM].some((kind) => kind.test(each));
  const end = until((each, at) => breaks(each) || startsTable(lines, at));
  return [box("p", inline(lines.slice(start, end).join("\n"))), end];
}

function list(lines, start, depth) {
  const [, { length: indent }, first] = lines[start].match(ITEM);
  const items = [];
  let [end, width] = [start, 0];
  for (; end < lines.length; end++) {
    const [line, item] = [lines[end], lines[end].match(ITEM)];
    const spaces = line.search(/[^ ]|$/);
    if (item && spaces <= indent + 1) {
      if (Boolean(item[2]) !== Boolean(first)) break;
      width = item[0].length;
      items.push({ value: item[2], lines: [line.slice(width)] });
    } else if (spaces > indent || !line.trim()) items.at(-1).lines.push(line.slice(Math.min(spaces, width)));
    else break;
  }
  return [
    box(
      first ? "ol" : "ul",
      items.map(({ value, lines }) => el("li", { value }, nested(lines, depth))),
    ),
    end,
  ];
}

const startsTable = (lines, at) => lines[at].includes("|") && TABLE_RULE.test(lines[at + 1] ?? "");

function table(head, rows) {
  const cells = (line) =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/);
  const row = (tag, line) =>
    box(
      "tr",
      cells(line).map((cell) => box(tag, inline(cell.trim().replaceAll("\\|", "|")))),
    );
  return box(
    ".wide",
    box(
      "table",
      row("th", head),
      rows.map((line) => row("td", line)),
    ),
  );
}
