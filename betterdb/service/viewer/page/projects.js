// The list of projects, and their names.

import { call } from "./api.js";
import { el, fill } from "./dom.js";
import { NO_PANE, current, drift, go } from "./route.js";

export const picker = document.querySelector("#project");
export let projects = [];

export const isInProfile = ({ project }) => project === "(profile)";

picker.onchange = () => go({ project: picker.value, ...NO_PANE });

/** A project's name, with as much of its folder as tells it from others of that name. */
export function projectName(id, fallback = "") {
  const project = projects.find((each) => each.id === id);
  if (!project) return fallback;
  const namesakes = projects.filter((each) => each !== project && each.name === project.name);
  if (!namesakes.length) return project.name;
  const ending = ({ place }, parts) => place.split("/").slice(-parts).join("/");
  const depth = [2, 3, 4, Infinity].find((parts) =>
    namesakes.every((each) => ending(each, parts) !== ending(project, parts)),
  );
  return `${project.name} (${(depth && ending(project, depth)) || project.id.slice(0, 8)})`;
}

export async function loadProjects() {
  projects = await call("projects").catch(() => projects); // an outage is reported by the view that meets it
  const renamed = projects.find((each) => each.former_id && each.former_id === current().project);
  if (renamed) drift({ project: renamed.id });
  if (picker.matches(":focus") && picker.length === projects.length + 1) return; // it may be open
  const options = projects.map(({ id, place }) => el("option", { value: id, title: place }, projectName(id)));
  fill(picker, el("option", { value: "" }, "All projects"), options).value = current().project ?? "";
}
