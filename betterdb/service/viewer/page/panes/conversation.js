// A conversation: its card, the ways to carry it on, and its transcript with what was injected.

import { call } from "../api.js";
import { box, el } from "../dom.js";
import { askToForget } from "../forgetting.js";
import { count, period, shortId } from "../format.js";
import { inline } from "../markdown.js";
import { bringIntoView } from "../places.js";
import { projectName } from "../projects.js";
import { current } from "../route.js";
import { memoryRow } from "../rows.js";
import { button, copy, dialog, dotted, fold, hint, notice, pairs } from "../widgets.js";
import { pane } from "./frame.js";
import { transcript } from "./turns.js";

const INJECTIONS = 1_000;

export async function conversationPane(id, at) {
  const opened = /^[0-9a-f]{16}$/.test(at) && (await call("memory", { id: at }).catch(() => null));
  const session = await readSession(id);
  const { session_id, conversations } = session;
  const card = conversations.at(-1);
  const actions = [
    sessionActions(session),
    button("Forget", () => askToForget({ conversation: session_id }, card?.title), { key: "x", look: "risky" }),
  ];
  const labels = box(".meta", dotted("conversation", shortId(session_id), card?.client));
  return pane(labels, actions, sessionBody(session, { source: opened?.source, at }));
}

export function sessionActions({ session_id, conversations, injections }) {
  const resume = conversations.at(-1)?.resume;
  return [
    resume && button("Copy resume command", () => copy(resume), { key: "r" }),
    button("Hand-off", () => showHandoff(session_id), { key: "h" }),
    injections.length > 0 && button("Next injection", showNextInjection, { key: "i" }),
  ];
}

/** Unfold the one after that which was shown last. The first follows the last. */
function showNextInjection() {
  const all = [...document.querySelectorAll("#detail .injection")];
  const shown = all.findIndex((each) => each.matches(".sought"));
  const next = all[(shown + 1) % all.length];
  all[shown]?.classList.remove("sought");
  next.classList.add("sought");
  next.open = true;
  next.firstChild.focus({ preventScroll: true });
  bringIntoView(next);
}

export async function readSession(id) {
  const session = await call("transcript", { id });
  return { ...session, injections: await call("injections", { session_id: session.session_id, limit: INJECTIONS }) };
}

export function sessionBody({ conversations, turns, drawn, injections, notices }, marks) {
  const tokens = injections.reduce((sum, each) => sum + each.tokens, 0);
  const told = injections.length
    ? `${count(injections.length, "injection")}, ${count(tokens, "token")}`
    : "no injection on record";
  const talk = transcript(turns, { injections, query: current().q, ...marks });
  (talk.querySelector(".quoted mark") ?? talk.querySelector(".quoted, .injection[open]"))?.classList.add("sought");
  return [
    notices.map(notice),
    conversations.map(wholeCard),
    drawn.length > 0 &&
      fold("drawn", `${count(drawn.length, "memory", "memories")} drawn from it`, () =>
        box(
          ".list",
          drawn.map((hit) => memoryRow(hit)),
        ),
      ),
    box(".spread.rule-above", box("h2", "Transcript"), box(".meta", dotted(count(turns.length, "turn"), told))),
    talk,
  ];
}

function wholeCard(card) {
  const { title, outcome, next, commits, references, files, documents, symbols, resume, written_by } = card;
  const when = period(card.started_at, card.ended_at);
  const lines = (texts) => texts.length > 0 && texts.map((text) => box("div", text));
  const paths = (all) => (all.length > 4 ? fold("plain", count(all.length, "file"), () => lines(all)) : lines(all));
  return box(
    ".card",
    el("h1.text", { dir: "auto" }, inline(title)),
    box(
      ".meta",
      dotted(when, projectName(card.project_id, card.project), card.branch, written_by && `summed up by ${written_by}`),
    ),
    outcome && el("p.text", { dir: "auto" }, inline(outcome)),
    pairs({
      Next: next && inline(next),
      Commits: lines(commits.map(({ hash, subject }) => [hash && box("code", hash.slice(0, 8)), hash && " ", subject])),
      Refers: references.join(", "),
      Files: paths(files),
      Documents: paths(documents),
      Code: symbols?.length > 0 && inline(symbols.map((name) => `\`${name}\``).join(" ")),
      Resume: resume && box("code", resume),
    }),
  );
}

async function showHandoff(session_id) {
  const { text, tokens } = await call("handoff", { session_id });
  const body = [
    hint(`Paste it into another agent to carry this work on. About ${count(tokens, "token")}.`),
    el("pre.verbatim", { tabindex: 0 }, text),
  ];
  dialog("Hand-off", body, { verb: "Copy", work: () => copy(text) });
}
