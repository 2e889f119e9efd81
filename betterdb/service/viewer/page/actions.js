// What can be done to a memory.

import { call } from "./api.js";
import { el } from "./dom.js";
import { clip, count } from "./format.js";
import { drift, reload } from "./route.js";
import { button, dialog, toast } from "./widgets.js";

export function memoryActions(memory) {
  const { id } = memory;
  const canClose = ["thread", "warning"].includes(memory.kind) && !memory.closed;
  const shared = memory.scope !== "shared";
  const sharing = shared ? "Shared. Its conversation stays yours alone." : "It is personal again.";
  return [
    memory.pinned
      ? button("Unpin", () => change("unpin", { id }, "Unpinned."), { key: "p" })
      : button("Pin", () => change("pin", { id }, "Pinned: it is offered first to each conversation."), { key: "p" }),
    !memory.replaced_by && button("Correct", () => correct(memory), { key: "e" }),
    button(shared ? "Share" : "Unshare", () => share(memory, shared, sharing), { key: "s" }),
    memory.archived
      ? button("Restore", () => change("restore", { id }, "Restored."), { key: "a" })
      : button("Archive", () => change("archive", { id }, "Archived."), { key: "a" }),
    canClose && button("Close", () => change("close", { id }, "Closed."), { key: "c" }),
    memory.closed && button("Reopen", () => change("restore", { id }, "Reopened."), { key: "c" }),
    button("Forget", () => askToForget({ ids: [id] }, memory.text), { key: "x", look: "risky" }),
  ];
}

function correct({ id, text }) {
  const input = el("textarea", { rows: 7, "aria-label": "The correct text", dir: "auto" }, text);
  async function work() {
    const saved = await call("update", { id, text: input.value });
    toast([saved.id === id ? "Nothing was changed." : "Corrected.", ...saved.notices].join(" "));
    drift({ memory: saved.id });
    reload();
  }
  dialog("Correct", [input, el("p.muted", null, "The old text stays in the history, marked as replaced.")], {
    verb: "Save",
    work,
  });
}

/** What a teammate has read cannot be taken back, so one stray key must not share. */
function share({ id, text }, shared, done) {
  const work = () => change("share", { ids: [id], shared }, done);
  if (!shared) return work();
  dialog("Share with your team?", el("blockquote.text", { dir: "auto" }, text), { verb: "Share", work });
}

export function forgetConversation({ session_id, project_id, title }) {
  return askToForget({ conversation: session_id, project: project_id }, title);
}

async function change(operation, request, done) {
  await call(operation, request);
  toast(done);
  reload();
}

export function extent({ memories, turns, queued, labels }) {
  const parts = [
    count(memories, "memory", "memories"),
    turns && `text of ${count(turns, "turn")}`,
    queued && count(queued, "queued item"),
    labels.length && `the ${labels.length === 1 ? "label" : "labels"} ${labels.join(", ")}`,
  ];
  return new Intl.ListFormat("en").format(parts.filter(Boolean));
}

function listed(heading, hits) {
  const row = ({ kind, pinned, text }) =>
    el("li", { dir: "auto" }, `${pinned ? "pinned " : ""}${kind}: ${clip(text, 120)}`);
  return hits.length > 0 && el("div", null, el("p.muted", null, heading), el("ul.losses", null, hits.map(row)));
}

/** The service holds a confirmation to its latest preview, so one that is on the page already is not asked for again. */
export async function askToForget(request, quote, shown) {
  const preview = shown ?? (await call("forget", request));
  const body = [
    quote && el("blockquote.text", { dir: "auto" }, clip(quote, 400)),
    el("p", null, `This removes ${extent(preview)} from the disk. It cannot be undone.`),
    listed("These go:", preview.matched),
    listed("These stay, and lose only the forgotten words:", preview.shortened),
  ];
  async function work() {
    const { removed, notices } = await call("forget", { ...request, confirmed: true });
    toast(
      [removed ? `Forgot ${count(removed, "memory", "memories")}.` : "No memory was removed.", ...notices].join(" "),
    );
    const isProjectGone = Object.keys(request).join() === "project";
    drift({ memory: null, conversation: null, ...(isProjectGone && { project: null }) });
    reload();
  }
  dialog("Forget for good?", body, { verb: "Forget", look: "danger", work });
}
