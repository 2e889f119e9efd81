// Conversations' cards, day by day.

import { call, given, within } from "../api.js";
import { box, el } from "../dom.js";
import { clock, dayOf, longDay, noonOf, shortDay } from "../format.js";
import { extent } from "../places.js";
import { NO_PANE, address, current, go, link } from "../route.js";
import { cardRow, markOpenRows } from "../rows.js";
import { button, empty, hint, key, notice, section } from "../widgets.js";

export const conversations = { label: "Conversations", frame, draw };

function frame({ until }) {
  function onchange({ target }) {
    if (target.value && target.value < "1970") return; // the year is still being typed
    form.dataset.address = address({ ...current(), ...NO_PANE, until: target.value });
    go({ until: target.value });
  }
  const date = el("input", { type: "date", value: until, max: "9998-12-31", "data-key": "d", onchange });
  const form = el(
    "form.spread",
    { onsubmit: (event) => event.preventDefault() },
    box("h1", "Conversations"),
    box("label.jump", "Jump to", key("d"), date),
  );
  return form;
}

async function draw({ project, until }) {
  const [days, reached] = [el(".days"), extent("days")];
  let next;

  async function extend(request) {
    const timeline = await call("timeline", { ...within(project), ...given(request) });
    days.append(...timeline.days.map(daySection));
    if (timeline.days.length) reached.set(timeline.days.at(-1).day);
    earlier.hidden = !(next = timeline.earlier);
    markOpenRows();
    return timeline;
  }

  const earlier = button("Earlier days", () => extend({ until: next }), { look: "more" });
  const first = await extend({ until, back_to: reached.get() });
  const latest = until && el("a.link", { href: link("conversations") }, "Back to the latest");
  const notices = first.notices.map(notice);
  if (!first.days.length) {
    const help = "`betterdb install` captures them from now on, and `betterdb ingest` reads the earlier ones.";
    return [notices, until ? empty("None on or before that day", null, latest) : empty("No conversations yet", help)];
  }
  const isMissed = until && first.days[0].day !== until;
  return [
    notices,
    until && box(".spread", box("span.muted", isMissed && "None on that day. These came before it."), latest),
    days,
    earlier,
  ];
}

function daySection({ day, conversations, is_cut }) {
  const rows = conversations.map((card) => {
    const row = cardRow(card, timeOn(day, card));
    row.dataset.anchor += ` ${day}`;
    return row;
  });
  return section(
    longDay(noonOf(day)),
    null,
    box(".list", rows),
    is_cut && hint("Only this day's latest are listed. Search finds the others."),
  );
}

function timeOn(day, { started_at, ended_at }) {
  const isWithin = dayOf(started_at) === day && dayOf(ended_at) === day;
  const [start, end] = [started_at, ended_at].map((time) => (isWithin ? "" : `${shortDay(time)}, `) + clock(time));
  return start === end ? start : `${start} – ${end}`;
}
