// Numbers and times, for people.

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
};

export const day = formatter({ dateStyle: "medium" });
export const longDay = formatter({ dateStyle: "full" });
export const shortDay = formatter({ month: "short", day: "numeric" });
export const clock = formatter({ timeStyle: "short" });

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const moment = (time) => MOMENT.format(new Date(time));

export function period(from, to) {
  const [start, end] = [new Date(from), new Date(to)];
  return start < end ? MOMENT.formatRange(start, end) : moment(end);
}

/** The user's day of a time, as 2026-03-05, and a time within such a day. */
export function dayOf(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
export const noonOf = (isoDay) => `${isoDay}T12:00`;

export const number = (value) => value.toLocaleString();
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const clip = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

export const shortId = (session) => session.slice(0, session.startsWith("ses_") ? 12 : 8);

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)} h ago` : day(time);
}
