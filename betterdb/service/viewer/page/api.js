// Calls the service's operations.

const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const GONE = "The service has stopped. Run `betterdb ui` to open the viewer again.";

export async function call(operation, request = {}) {
  const response = await fetch(`/api/${operation}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ minutes_east: -new Date().getTimezoneOffset(), time_zone: ZONE, ...request }),
  }).catch(() => {
    throw new Error(GONE);
  });
  if (response.headers.get("Content-Type") !== "application/json") throw new Error(await response.text());
  const { result, error } = await response.json();
  if (error) throw new Error(error);
  return result;
}

/** The fields by which a request names a project, or all of them. */
export function within(project) {
  return project ? { project } : { all_projects: true };
}

/** Leave out what the user left empty. */
export function given(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value !== ""));
}
