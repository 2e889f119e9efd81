// Marks a query's words in a text.

import { box } from "./dom.js";
import { inline } from "./markdown.js";

const EXCERPT_CHARS = 360;
const COMMON = /^(the|and|for|are|was|did|does|how|why|what|when|who|which|with|that|this|our|not|don|you)$/i;

/** A pattern for the query's words, or null if it has none that are worth marking. */
function wordsOf(query) {
  const words = (query.match(/[\p{L}\p{N}_]+/gu) ?? []).filter((word) => !COMMON.test(word));
  const telling = words.filter((word) => word.length > 2 || /[^\0-\x7f]/.test(word));
  const stems = telling.map((word) => word.replace(/(?<=[a-z]{4})(?:ing|ed|e?s)$/i, ""));
  return stems.length ? new RegExp(`((?<![a-z])(?:${stems.join("|")})[a-z]*)`, "iu") : null;
}

/** Parts that are unmarked and marked in turns. */
export const alternating = (parts) => parts.map((part, index) => (index % 2 ? box("mark", part) : part));

export function markWords(node, query = "") {
  const [words, texts] = [wordsOf(query), []];
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  while (words && walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) text.replaceWith(...alternating(text.data.split(words)));
  return node;
}

/** The stretch of the text where the query's words first occur, as one paragraph. */
export function excerpt(whole, query = "") {
  const text = whole.replace(/^ {0,8}(?:```\w*|#+ )/gm, "").replace(/\s+/g, " ");
  const first = text.search(wordsOf(query) ?? /^/);
  const start = first > EXCERPT_CHARS / 3 ? Math.max(text.lastIndexOf(" ", first - 50), first - 80) + 1 : 0;
  const isInCode = text.slice(0, start).split("`").length % 2 === 0;
  const shown = (start ? "… " : "") + (isInCode ? "`" : "") + text.slice(start, start + EXCERPT_CHARS * 2);
  return markWords(Object.assign(box("p.text.clamped", inline(shown)), { dir: "auto" }), query);
}
