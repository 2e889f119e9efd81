// What can be done to a memory, in its pane and in its row.

import { call } from "./api.js";
import { box, el } from "./dom.js";
import { correct, replaceFact } from "./editing.js";
import { askToForget } from "./forgetting.js";
import { isInProfile } from "./projects.js";
import { NO_PANE, drift, reload } from "./route.js";
import { memoryRow } from "./rows.js";
import { button, dialog, toast } from "./widgets.js";

const FACT_KINDS = ["decision", "pattern", "warning"];

/** Run an operation on a memory. `opposite` is the one that undoes it. */
async function change(operation, id, done, opposite) {
  await call(operation, { id });
  toast(done, { undo: opposite && (() => call(opposite, { id }).then(reload)) });
  reload();
}

const confirm = ({ id }) => change("confirm-fact", id, "Confirmed: it goes into the brief.");
const close = ({ id }) => change("close", id, "Closed.", "restore");
// A suggestion for the profile is no memory, so there is none to restore.
const dismiss = (hit) => change("dismiss-fact", hit.id, "Dismissed.", !isInProfile(hit) && "restore");

export const isPartOfTalk = ({ kind, session_id }) => session_id && ["passage", "summary"].includes(kind);

export function memoryActions(memory, canShare) {
  const { id, kind, archived, closed, replaced_by } = memory;
  const act = (label, key, operation, done, opposite) =>
    button(label, () => change(operation, id, done, opposite), { key });
  const isLive = !archived && !closed && !replaced_by;
  return [
    isLive && memory.is_suggested && answers(memory, (work) => work),
    !replaced_by && !isPartOfTalk(memory) && button("Correct", () => correct(memory), { key: "e" }),
    isLive && FACT_KINDS.includes(kind) && button("Replace", () => replaceFact(memory), { key: "r" }),
    memory.pinned
      ? act("Unpin", "p", "unpin", "Unpinned.", "pin")
      : isLive && act("Pin", "p", "pin", "Pinned: it opens each brief.", "unpin"),
    closed
      ? act("Reopen", "c", "restore", "Reopened.", "close")
      : isLive && ["thread", "warning"].includes(kind) && button("Close", () => close(memory), { key: "c" }),
    archived
      ? act("Restore", "a", "restore", "Restored.", "archive")
      : act("Archive", "a", "archive", "Archived: it is no longer injected.", "restore"),
    canShare && button(memory.scope === "shared" ? "Unshare" : "Share", () => share(memory), { key: "s" }),
    button("Forget", () => askToForget({ ids: [id] }), { key: "x", look: "risky" }),
  ];
}

function answers(hit, wrap) {
  return [
    button(
      "Confirm",
      wrap(() => confirm(hit)),
      { key: "y", look: "agree" },
    ),
    button(
      "Dismiss",
      wrap(() => dismiss(hit)),
      { key: "n" },
    ),
  ];
}

/** What a teammate has read cannot be taken back, so one stray key must not share. */
function share({ id, text, scope }) {
  const shared = scope !== "shared";
  async function work() {
    await call("share", { ids: [id], shared });
    toast(shared ? "Shared. Its conversation stays yours alone." : "It is personal again.");
    reload();
  }
  if (!shared) return work();
  dialog("Share with your team?", el("blockquote.text", { dir: "auto" }, text), { verb: "Share", work });
}

export function suggestionRow(hit) {
  const row = memoryRow({ ...hit, is_suggested: false });
  if (isInProfile(hit)) (row.removeAttribute("href"), (row.tabIndex = 0));
  return withTools(".suggestion", row, (leaving) => answers(hit, leaving));
}

export function threadRow(hit) {
  return withTools(".thread", memoryRow(hit), (leaving) =>
    button(
      "Close",
      leaving(() => close(hit)),
      { key: "c" },
    ),
  );
}

/** A row with buttons. It leaves as soon as one has done its work, so that the next key and the pane are for the next row. */
function withTools(look, row, tools) {
  const leaving = (work) => async () => {
    await work();
    const next = item.nextElementSibling?.querySelector(".row");
    if (item.contains(document.activeElement)) next?.focus();
    if (row.ariaCurrent) drift({ ...NO_PANE, memory: next?.href ? next.dataset.id : null });
    item.remove();
  };
  const item = box(`.item${look}`, row, box(".tools", tools(leaving)));
  return item;
}
