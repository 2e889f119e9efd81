// What is needed now and then: rules, injections, the pipeline and forgetting.

import { tabOf, tabs } from "../widgets.js";
import { forget } from "./forget.js";
import { injections } from "./injections.js";
import { pipeline } from "./pipeline.js";
import { rules } from "./rules.js";

const TABS = { injections, rules, pipeline, forget };
const LABELS = Object.fromEntries(Object.entries(TABS).map(([name, { label }]) => [name, label]));

export const more = {
  label: "More",
  frame: (route) => [tabs(route, LABELS), TABS[tabOf(route, TABS)].frame?.(route)],
  draw: (route) => TABS[tabOf(route, TABS)].draw(route),
};
