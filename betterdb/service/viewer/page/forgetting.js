// A forget's preview, and the question before it is carried out.

import { call } from "./api.js";
import { box, el } from "./dom.js";
import { count } from "./format.js";
import { alternating } from "./marking.js";
import { NO_PANE, drift, reload } from "./route.js";
import { memoryLabels } from "./rows.js";
import { dialog, hint, longList, notice, toast } from "./widgets.js";

/** What would go, in words. Empty if nothing would. */
export function extentOf({ totals: { memories, turns, queued, labels } }) {
  const parts = [
    memories && count(memories, "memory", "memories"),
    turns && `text of ${count(turns, "turn")}`,
    queued && count(queued, "queued item"),
    labels.length && `the ${labels.length === 1 ? "label" : "labels"} ${labels.join(", ")}`,
  ];
  return new Intl.ListFormat("en").format(parts.filter(Boolean));
}

/** The preview's memories, each in what `wrap` makes of it. */
export function losses({ matched, shortened, totals }, wrap = (loss, ...parts) => box(".cell", parts)) {
  const marked = ({ parts }) => alternating(parts.map((part) => part.replace(/\s+/g, " ")));
  const draw = (loss) => wrap(loss, el("p.text", { dir: "auto" }, marked(loss)), memoryLabels(loss));
  return [
    longList(matched, draw),
    shortened.length > 0 && [hint("These stay, and lose only the forgotten words:"), longList(shortened, draw)],
    totals.notices.map(notice),
  ];
}

/** The service holds a confirmation to its latest preview, so each question starts with a new one. */
export async function askToForget(request, subject) {
  const preview = await call("forget-preview", request);
  if (!extentOf(preview)) return toast("Nothing matches, so there is nothing to forget.");
  const body = [
    subject && el("blockquote.text", { dir: "auto" }, subject),
    box("p", `This removes ${extentOf(preview)} from the disk. It cannot be undone.`),
    el(".losses", { tabindex: 0 }, losses(preview)),
  ];
  async function work() {
    const { removed, notices } = await call("forget", { ...request, confirmed: true });
    toast([removed ? `Forgot ${count(removed, "memory", "memories")}.` : "Forgotten.", ...notices].join(" "));
    const isProjectGone = Object.keys(request).join() === "project";
    drift({ ...NO_PANE, ...(isProjectGone && { project: null }) });
    reload();
  }
  dialog("Forget for good?", body, { verb: "Forget", look: "danger", work });
}
