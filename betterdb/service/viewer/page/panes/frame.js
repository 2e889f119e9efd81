// What every pane has: a head that stays, with its buttons, and a body.

import { box, el } from "../dom.js";
import { NO_PANE, go } from "../route.js";

export const closePane = () => go(NO_PANE);

export function pane(labels, actions, ...body) {
  const close = el("button.quiet", { onclick: closePane, "aria-label": "Close the pane" }, "×", box("kbd", "Esc"));
  return [box("header", box(".spread", labels, close), box(".actions", actions)), box(".pane", body)];
}
