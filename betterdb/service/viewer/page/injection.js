// One injection: its items, each with its reason, its cost and the way to say that it was not useful.

import { call } from "./api.js";
import { box, el, fill } from "./dom.js";
import { count } from "./format.js";
import { inline } from "./markdown.js";
import { paneLink } from "./route.js";
import { badge, button, dotted, failure, fold, hint, toast } from "./widgets.js";

const OCCASIONS = { start: "at the start", prompt: "at this prompt", compaction: "after a compaction" };
const GAPS = "What […] stands for was forgotten or has changed since.";

/** Its items are read when it is unfolded. */
export function foldedInjection({ occasion, items, tokens, session_id, at_ms }, { open }) {
  const when = OCCASIONS[occasion] ?? "at a tool call";
  const summary = dotted(`Injected ${when}`, items ? count(items, "item") : "a notice", count(tokens, "token"));
  function read() {
    if (!items) return hint("A line that told your agent of a fault. Its words are not kept.");
    const node = el("div", { "aria-busy": "true" });
    const listed = (all) =>
      box(
        ".list",
        all.map((item) => injectedItem(item, at_ms)),
      );
    call("injected", { session_id, at_ms })
      .then(listed, failure)
      .then((made) => (fill(node, made).ariaBusy = "false"));
    return node;
  }
  return fold("injection", summary, read, { open });
}

function injectedItem(item, at_ms) {
  const { memory, heading, lines, has_gaps, why, tokens } = item;
  const isCard = memory?.kind === "summary" && memory.session_id && !memory.author;
  const parts = [
    heading && box("p.text.headline", inline(heading)),
    lines.map(injectedLine),
    box(".meta", dotted(why, tokens && count(tokens, "token"), has_gaps && GAPS)),
  ];
  if (!memory) return box(".cell", parts);
  const href = paneLink(isCard ? { conversation: memory.session_id } : { memory: memory.id });
  return box(".item", el("a.row", { href }, parts), rating(item, at_ms));
}

function injectedLine(line) {
  const look = { "> ": "blockquote.text", "- ": "p.text.point" }[line.slice(0, 2)];
  return el(look ?? "p.text", { dir: "auto" }, inline(look ? line.slice(2) : line));
}

function rating({ id, is_not_useful }, at_ms) {
  const node = el(".tools");
  async function rate(is_useful) {
    const { kept_from } = await call("rate", { id, at_ms, is_useful });
    toast(is_useful ? "It may come again." : `It is kept from ${kept_from}.`);
    const hadFocus = node.contains(document.activeElement);
    show(!is_useful);
    if (hadFocus) node.querySelector("button").focus();
  }
  function show(isNotUseful) {
    if (isNotUseful)
      return fill(
        node,
        badge("not useful", "amber"),
        button("Allow again", () => rate(true)),
      );
    return fill(
      node,
      button("Not useful", () => rate(false), { key: "n" }),
    );
  }
  return show(is_not_useful);
}
