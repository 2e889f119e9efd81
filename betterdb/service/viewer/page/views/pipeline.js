// The pipeline, live.

import { call } from "../api.js";
import { box, el, fill, svg } from "../dom.js";
import { ago, number } from "../format.js";
import { badge, failure, figure, hint, notice, pairs, poll, section } from "../widgets.js";
import { setAside } from "./set-aside.js";

const LANES_MS = 1_000;
const STATUS_MS = 3_000;
const SAMPLES = 60;

export const pipeline = { label: "Pipeline", draw };

async function draw() {
  const [top, table, aside, bottom] = [el("div"), el("div"), el("div"), el("div")];
  const depths = {};
  let status = null;

  async function drawStatus() {
    const before = status;
    try {
      status = await call("status");
    } catch (error) {
      status = null;
      return fill(top, failure(error));
    }
    if (JSON.stringify(status) === JSON.stringify(before)) return;
    fill(top, status.problems.map(notice), figures(status), migration(status.migration));
    fill(bottom, parts(status));
    if (status.failed !== before?.failed) fill(aside, await setAside().catch(failure));
  }

  async function drawLanes() {
    const lanes = await call("lanes").catch(() => []); // the status says why
    for (const { name, waiting } of lanes) depths[name] = [...(depths[name] ?? []), waiting].slice(-SAMPLES);
    fill(table, lanes.length > 0 && section("Queues", null, box(".wide", queues(lanes, depths, status))));
  }

  await poll(top, STATUS_MS, drawStatus);
  await poll(table, LANES_MS, drawLanes);
  return [hint("All projects, live."), top, aside, table, bottom];
}

function figures({ memories, queued, unembedded, failed, pids }) {
  const values = {
    [memories === 1 ? "memory" : "memories"]: memories,
    queued,
    "without a vector": unembedded,
    "set aside": failed,
    [pids.workers.length === 1 ? "worker" : "workers"]: pids.workers.length,
  };
  return el(
    ".figures",
    null,
    Object.entries(values).map(([label, n]) => figure(n === null ? "–" : number(n), label)),
  );
}

function migration(under) {
  if (!under) return null;
  const { to_model, to_dim, done, total } = under;
  return section(
    "Migration",
    null,
    el(
      ".spread",
      null,
      `To ${to_model}, ${to_dim} dimensions`,
      el("span.muted", null, `${number(done)} of ${number(total)}`),
    ),
    el("progress", { value: done, max: Math.max(1, total), "aria-label": "Migration" }),
  );
}

function queues(lanes, depths, status) {
  const head = ["Lane", "State", "Waiting", "Last minute", "Set aside", "Last finished"];
  const rows = lanes.map((lane) => [
    lane.name,
    state(lane, status),
    number(lane.waiting),
    sparkline(depths[lane.name]),
    number(lane.failed),
    lane.last_done_at ? ago(lane.last_done_at) : "never",
  ]);
  const cells = (tag, values) =>
    el(
      "tr",
      null,
      values.map((value) => el(tag, null, value)),
    );
  return el(
    "table.lanes",
    null,
    el("thead", null, cells("th", head)),
    el(
      "tbody",
      null,
      rows.map((row) => cells("td", row)),
    ),
  );
}

function state({ waiting, is_due, needs_chat, stall }, status) {
  if (!waiting) return badge("idle");
  if (needs_chat && !status?.summarize_model) return badge("no chat model");
  if (stall) return el("span", { title: stall }, badge("held up", "red"));
  return is_due ? badge("working", "green") : badge("planned");
}

function sparkline(depths) {
  const top = Math.max(1, ...depths);
  const points = depths.map((depth, at) => `${2 * (SAMPLES - depths.length + at)},${19 - (17 * depth) / top}`);
  const area = [`${2 * (SAMPLES - depths.length)},21`, ...points, `${2 * SAMPLES - 2},21`];
  const line = depths.some(Boolean) && [
    svg("polygon", { points: area.join(" ") }),
    svg("polyline", { points: points.join(" ") }),
  ];
  return svg("svg.spark", { width: 2 * SAMPLES, height: 21, "aria-hidden": "true" }, line);
}

function parts(status) {
  const { pids } = status;
  const values = {
    Team: status.team_url,
    Embedder: status.embed_model ? `${status.embed_model}, ${status.embed_dim} dimensions` : "not chosen yet",
    "Vector index": status.vector_index,
    Summaries: !status.team_url && (status.summarize_model ?? "extractive"),
    Service: `${status.version}, process ${pids.service}`,
    Workers: pids.workers.map((pid) => `process ${pid}`).join(", ") || "none on this machine",
    Valkey: !status.team_url && status.valkey_url,
    "Data folder": `${status.home} (${(status.disk_bytes / 1e6).toFixed(1)} MB)`,
    Spooled: status.spooled,
    "Off for": status.off.join(", "),
  };
  return section("Parts", null, pairs(values));
}
