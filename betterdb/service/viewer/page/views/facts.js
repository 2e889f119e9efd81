// What is held to be true, and the other memories that stand by themselves.

import { suggestionRow, threadRow } from "../actions.js";
import { call, within } from "../api.js";
import { box } from "../dom.js";
import { addFact } from "../editing.js";
import { liveForm, mainInput } from "../form.js";
import { number } from "../format.js";
import { isInProfile } from "../projects.js";
import { memoryRow } from "../rows.js";
import { button, empty, longList, notice, section, tabOf, tabs } from "../widgets.js";

const TABS = {
  facts: "Current",
  threads: "Open threads",
  mistakes: "Mistakes",
  documents: "Documents",
  archive: "Archive",
};
const WHEN_EMPTY = {
  facts: ["No facts yet", "Your agent saves them as you work. You can add one yourself."],
  threads: ["Nothing is open"],
  mistakes: ["No mistakes with a fix", "An error and its fix are noted when a conversation gets past it."],
  documents: ["No documents", "`betterdb index` reads those of a repository."],
  archive: ["The archive is empty", "What you archive, dismiss, close or replace is kept here."],
};

export const facts = { label: "Facts", frame, draw };

/** The list that is being filtered, so that typing does not ask for it again. */
let listed = null;
addEventListener("changed", () => (listed = null));

function frame(route) {
  listed = null;
  const filter = mainInput("q", "Filter", "filter");
  filter.dataset.key = "f";
  const tools = box(".tools", filter, button("Add a fact", addFact, { key: "+", look: "primary" }));
  return liveForm(route, box(".spread", box("h1", "Facts"), tools), tabs(route, TABS));
}

async function draw(route) {
  const which = tabOf(route, TABS);
  const { memories, suggested, is_cut, notices } = await (listed ??= call("notes", {
    ...within(route.project),
    which,
  }));
  const words = (route.q ?? "").toLowerCase().split(/\s+/);
  const matching = (hits) => hits.filter(({ text }) => words.every((word) => text.toLowerCase().includes(word)));
  const plain = which === "threads" ? threadRow : (hit) => memoryRow(hit, { query: route.q });
  const shown = matching(memories);
  const groups =
    which === "facts"
      ? [
          group("Suggested", matching(suggested), suggestionRow, 4),
          group(
            "Pinned",
            shown.filter((hit) => hit.pinned && !isInProfile(hit)),
            plain,
          ),
          group("Your profile", shown.filter(isInProfile), plain),
          group(
            route.project ? "This project" : "In projects",
            shown.filter((hit) => !hit.pinned && !isInProfile(hit)),
            plain,
          ),
        ]
      : [longList(shown, plain, { name: which })];
  return [
    notices.map(notice),
    groups,
    route.q ? !groups.some(Boolean) && empty("None has these words") : !memories.length && empty(...WHEN_EMPTY[which]),
    is_cut && notice(`These are the latest ${number(memories.length)}. Search finds the earlier ones.`),
  ];
}

function group(name, hits, draw, first) {
  return hits.length > 0 && section(name, box("span.meta", number(hits.length)), longList(hits, draw, { name, first }));
}
