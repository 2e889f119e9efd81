// The rules that apply in a project, by component, and what is wrong with their map.

import { call, given } from "../api.js";
import { box, el } from "../dom.js";
import { badge, empty, hint, notice } from "../widgets.js";

export const rules = { label: "Rules", draw };

async function draw({ project }) {
  const { files, problems } = await call("rules", given({ project }));
  if (!files.length) return empty("No rules", "`betterdb rules init` drafts them from a repository.");
  const heading = hint("A must is injected before each edit that it bears on. Change them in their file.");
  return [heading, problems.map(notice), files.map(ruleFile)];
}

function ruleFile({ path, stale, components, rules }) {
  const names = new Set(["", ...Object.keys(components), ...rules.map((rule) => rule.component)]);
  const groups = [...names].map((name) => {
    const own = rules.filter((rule) => rule.component === name);
    const { paths = [], depends_on = [] } = Object.hasOwn(components, name) ? components[name] : {};
    const head = el(
      ".cell.group",
      null,
      el(
        ".meta",
        null,
        el("b", null, name || "Everywhere"),
        paths.map((glob) => el("code", null, glob)),
      ),
      depends_on.length > 0 && el(".meta", null, `Also has the rules of ${depends_on.join(", ")}`),
    );
    return (name || own.length > 0) && [head, own.map(rule)];
  });
  return box("section", box(".spread", box("h2.text", path), stale && badge("stale", "amber")), box(".list", groups));
}

function rule({ level, text, source }) {
  const words = el("div", null, el("p.text", { dir: "auto" }, text), source && el(".meta", null, source));
  return el(".cell.rule", null, badge(level, level === "must" ? "red" : "plain"), words);
}
