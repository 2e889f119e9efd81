// One injection: its items, each with its reason, its cost and the way to say that it was not useful.

import { call } from "./api.js";
import { box, el, fill } from "./dom.js";
import { count } from "./format.js";
import { inline } from "./markdown.js";
import { excerpt } from "./marking.js";
import { paneLink } from "./route.js";
import { badge, button, dotted, toast } from "./widgets.js";

const OCCASIONS = { start: "at the start", prompt: "at this prompt" };

export function injectionSummary({ occasion, items, tokens }) {
  const when = OCCASIONS[occasion] ?? "at a tool call";
  return dotted(`Injected ${when}`, items.length ? count(items.length, "item") : "a notice", count(tokens, "token"));
}

export function injectedItems({ items, at_ms }) {
  return (
    items.length > 0 &&
    box(
      ".list",
      items.map((item) => injectedItem(item, at_ms)),
    )
  );
}

function injectedItem(item, at_ms) {
  const { memory, text, quotes, why, tokens } = item;
  const isCard = memory?.kind === "summary" && memory.session_id && !memory.author;
  const parts = [
    isCard && quotes.length ? box("p.text.headline", inline(memory.conversation_title)) : excerpt(memory?.text ?? text),
    quotes.map((quote) => el("blockquote.text", { dir: "auto" }, inline(quote))),
    box(".meta", dotted(why, tokens && count(tokens, "token"))),
  ];
  if (!memory) return box(".cell", parts);
  const href = paneLink(isCard ? { conversation: memory.session_id } : { memory: memory.id });
  return box(".item", el("a.row", { href }, parts), rating(item, at_ms));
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
      button("Not useful", () => rate(false)),
    );
  }
  return show(is_not_useful);
}
