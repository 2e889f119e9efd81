// What the hooks put into conversations, and what that cost.

import { call } from "../api.js";
import { box, el } from "../dom.js";
import { clip, count, moment, noonOf, number, shortDay, shortId } from "../format.js";
import { foldedInjection } from "../injection.js";
import { paneLink } from "../route.js";
import { dotted, empty, figure, hint, section } from "../widgets.js";

const LATEST = 100;

export const injections = { label: "Injected", draw };

async function draw() {
  const [days, latest] = await Promise.all([call("cost"), call("injections", { limit: LATEST })]);
  if (!latest.length) return empty("Nothing was injected yet", "`betterdb install` sets up the hooks.");
  const total = (name) => days.reduce((sum, day) => sum + day[name], 0);
  return [
    hint("What the hooks put into your conversations, in all projects. Tokens are estimated."),
    box(
      ".figures",
      figure(number(days.at(-1).tokens), "tokens today"),
      figure(number(total("tokens")), `tokens in ${days.length} days`),
      figure(
        number(total("injections")),
        `${total("injections") === 1 ? "injection" : "injections"} in ${days.length} days`,
      ),
    ),
    section("Tokens per day", null, plot(days)),
    section(latest.length < LATEST ? "Injections" : `The latest ${LATEST}`, null, latest.map(receipt)),
  ];
}

function plot(days) {
  const top = roundUp(Math.max(10, ...days.map((day) => day.tokens)));
  const columns = days.map(({ day, tokens, injections }, at) => {
    const date = shortDay(noonOf(day));
    const label = `${date}: ${count(tokens, "token")}, ${count(injections, "injection")}`;
    const bar = tokens > 0 && el("i", { style: { height: `${(100 * tokens) / top}%` } });
    const isNamed = (days.length - 1 - at) % 7 === 0;
    return el(".column", { role: "img", title: label, "aria-label": label }, bar, isNamed && el("span", null, date));
  });
  const ticks = [top, top / 2, 0].map((value) => el("span", null, number(value)));
  return el(".plot", null, el(".ticks", null, ticks), el(".columns", null, columns));
}

/** The next round number whose half is round too. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((times) => unit * times >= value);
}

function receipt(injection, place) {
  const { at_ms, client, session_id, title } = injection;
  const name = title
    ? el("a.link", { href: paneLink({ conversation: session_id, at: at_ms }) }, clip(title, 80))
    : "A conversation that is not stored";
  const items = foldedInjection(injection, { open: place === 0 });
  return box(".receipt", box(".meta", dotted(name, `${client} ${shortId(session_id)}`, moment(at_ms))), items);
}
