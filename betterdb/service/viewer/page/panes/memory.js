// A memory: where it was said and how it changed. A passage or a card is shown within its conversation.

import { isPartOfTalk, memoryActions } from "../actions.js";
import { call } from "../api.js";
import { box, el } from "../dom.js";
import { count, day } from "../format.js";
import { markdown } from "../markdown.js";
import { projectName } from "../projects.js";
import { link, paneLink } from "../route.js";
import { memoryLabels, memoryRow } from "../rows.js";
import { hint, pairs, section } from "../widgets.js";
import { readSession, sessionActions, sessionBody } from "./conversation.js";
import { pane } from "./frame.js";
import { transcript } from "./turns.js";

const VERBS = { updates: "Replaces", extends: "Extends", derives: "Derives from", contradicts: "Contradicts" };

export async function memoryPane(id) {
  const [{ memory, source, can_share }, history] = await Promise.all([call("memory", { id }), call("history", { id })]);
  const session = isPartOfTalk(memory) && (await readSession(memory.session_id).catch(() => null));
  const body = session
    ? [versions(history), sessionBody(session, { source })]
    : [box(".statement", markdown(memory.text)), origin(memory, source), versions(history), particulars(memory)];
  return pane(memoryLabels(memory), [session && sessionActions(session), memoryActions(memory, can_share)], body);
}

function origin({ id, session_id, author, source: file, is_saved_by_agent }, source) {
  const open =
    session_id && el("a.link", { href: paneLink({ conversation: session_id, at: id }) }, "Open the conversation");
  const turns =
    source.length > 0 &&
    transcript(
      source.map(({ said }) => said),
      { source },
    );
  const saver = is_saved_by_agent ? "An agent saved it." : author ? `${author} shared it.` : "It was saved directly.";
  const told = session_id ? "It rests on its conversation as a whole." : file ? `It was read from ${file}.` : saver;
  return section(
    "Source",
    open,
    turns ? [is_saved_by_agent && hint(saver), turns] : hint(is_saved_by_agent ? saver : told),
  );
}

function versions({ memories, links }) {
  if (memories.length < 2) return null;
  const said = Object.fromEntries(memories.map((hit) => [hit.id, hit]));
  const rows = memories.toReversed().map((hit) => {
    const own = links.filter(({ later }) => later === hit.id);
    const words = own.map(
      ({ relation, earlier }) => `${VERBS[relation]} the one from ${day(said[earlier].created_at)}`,
    );
    return memoryRow(hit, { more: words.length > 0 && box(".meta", [...new Set(words)].join(" · ")) });
  });
  return section("History", null, box(".list", rows));
}

function particulars({ id, project, project_id, branch, tags, files, pinned, archived, uses }) {
  const values = {
    Project: projectName(project_id, project),
    Branch: branch,
    Tags: tags.join(", "),
    Files: files.length > 0 && files.map((file) => el("a", { href: link("search", { q: file }) }, file)),
    Pinned: pinned,
    Archived: archived,
    Used: uses && `on ${count(uses, "day")}`,
    Id: id,
  };
  return section("Details", null, pairs(values));
}
