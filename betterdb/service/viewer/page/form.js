// A form whose fields are kept in the address, so that its view is drawn again as the user types.

import { el } from "./dom.js";
import { NO_PANE, address, current, drift } from "./route.js";

const PAUSE_MS = 200;

export function liveForm(route, ...children) {
  let timer;
  function apply() {
    clearTimeout(timer);
    if (!form.isConnected) return;
    const values = inputs.map((input) => [
      input.name,
      input.type === "checkbox" ? input.checked || null : input.value.trim(),
    ]);
    drift({ ...Object.fromEntries(values), ...NO_PANE });
    form.dataset.address = address(current());
  }
  function oninput({ target }) {
    clearTimeout(timer);
    // Half a date is an error, so such a field waits until it is left.
    if (!target.hasAttribute("data-whole")) timer = setTimeout(apply, PAUSE_MS);
  }
  const onchange = ({ target }) => target.hasAttribute("data-whole") && apply();
  const onsubmit = (event) => (event.preventDefault(), apply());
  const form = el(
    "form",
    { autocomplete: "off", oninput, onchange, onsubmit },
    children,
    el("button", { hidden: true }),
  );
  const inputs = [...form.querySelectorAll("[name]")];
  for (const input of inputs) {
    if (input.type === "checkbox") input.checked = Boolean(route[input.name]);
    else input.value = route[input.name] ?? "";
  }
  return form;
}

export const textInput = (name, placeholder) => el("input", { name, placeholder, spellcheck: "false" });
export const wholeInput = (name, placeholder) => el("input", { name, placeholder, "data-whole": true });
export const checkbox = (name, label) => el("label.check", null, el("input", { name, type: "checkbox" }), label);

export function mainInput(name, placeholder, look = "query") {
  const attributes = { name, placeholder, "aria-label": placeholder, spellcheck: "false" };
  return el(`input.${look}`, { id: "query", type: "search", ...attributes });
}
