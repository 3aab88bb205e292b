// The tabs, and what each holds. A table that none of them names goes to the last but one.
import { ceilingCards, keptDistancesCard, topoDistancesCard } from "./ceilings.js";
import { distributionsCard } from "./comparison.js";
import { detailTable, findTable, report, rowCount } from "./data.js";
import { flameCard } from "./flame.js";
import { annotatedCard } from "./function.js";
import { nodesCard } from "./nodes.js";
import { matrixCard } from "./numa.js";
import { processesCard } from "./processes.js";
import { rooflineCard } from "./roofline.js";
import { memoryCard, stallsCard } from "./service.js";
import { cachelinesCard } from "./sharing.js";
import { findingsCard, validityCard } from "./summary.js";
import { sweepCard } from "./sweep.js";
import { tableCard } from "./table.js";
import { taskCard, warningsBox } from "./task.js";
import { threadsCard } from "./threads.js";
import { topologyCard } from "./topology.js";

/** @typedef {import("./data.js").Table} Table */
/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} title
 * @property {string[]} tables
 * @property {() => import("./dom.js").Child} [top] What comes before the tables.
 * @property {() => unknown} [isNeeded] Even without any of its tables.
 */

/** @type {View[]} */
const VIEWS = [
  {
    name: "code",
    title: "Code",
    tables: ["source", "assembly", "blocks"],
    top: annotatedCard,
    isNeeded: () => findTable("source"),
  },
  {
    name: "summary",
    title: "Summary",
    tables: [
      "summary",
      "programs",
      "cgroups",
      "nodes",
      "left_out",
      "gates",
      "placements",
      "scaling",
      "ranking",
      "comparison",
      "metrics",
      "metric_balance",
      "placement",
    ],
    top: () => [
      warningsBox(),
      validityCard(),
      sweepCard(),
      findingsCard(),
      matrixCard(findTable("placements")),
      findTable("placements") && keptDistancesCard(),
      distributionsCard(),
    ],
    isNeeded: () => (report.task || report.findings.length) && !findTable("source"),
  },
  { name: "differences", title: "Differences", tables: ["differences", "event_differences"] },
  { name: "runs", title: "Runs", tables: ["candidates", "medians", "parameters", "runs"] },
  {
    name: "cpu",
    title: "CPU",
    tables: [
      "procedures",
      "function_balance",
      "lines",
      "objects",
      "call_paths",
      "modules",
      "runtimes",
      "cpu_sites",
      "callees",
      "callers",
      "unnamed",
    ],
    top: () =>
      flameCard("flame_cpu", null, "A frame's width is its CPU time, with that of what it calls."),
  },
  {
    name: "events",
    title: "Events",
    tables: [
      "sampled_events",
      "event_modules",
      "event_functions",
      "event_threads",
      "memory_levels",
      "lacking",
    ],
  },
  {
    name: "waits",
    title: "Waits",
    tables: ["wait_sites", "blockers", "critical_path", "resources", "files", "devices"],
    top: () =>
      flameCard(
        "flame_wait",
        "wait",
        "A frame's width is the time waited below it, summed over threads, idle ones too.",
      ),
  },
  {
    name: "threads",
    title: "Threads",
    tables: [
      "moment",
      "parallel_loops",
      "loop_threads",
      "threads",
      "activity",
      "microstates",
      "states",
    ],
    top: threadsCard,
  },
  { name: "processes", title: "Processes", tables: ["processes"] },
  {
    name: "time",
    title: "Over time",
    tables: ["stalls", "memory_use", "memory_paths", "memory_history"],
  },
  { name: "regions", title: "Regions", tables: ["regions", "region_balance", "region_metrics"] },
  { name: "sharing", title: "Sharing", tables: ["cachelines", "accesses", "sharing"] },
  { name: "roofline", title: "Roofline", tables: ["roofline"], top: rooflineCard },
  { name: "ceilings", title: "Ceilings", tables: ["ceilings"], top: ceilingCards },
  {
    name: "topology",
    title: "Topology",
    tables: [
      "machine",
      "topology",
      "numa_nodes",
      "memory",
      "distance_matrix",
      "memory_areas",
      "first_touch",
      "thread_nodes",
      "bindings",
      "cpus",
    ],
    top: topoDistancesCard,
  },
  { name: "counters", title: "Counters", tables: ["intervals", "counts", "node_metrics", "plan"] },
  { name: "tables", title: "Tables", tables: [] },
  { name: "task", title: "Task", tables: ["overhead"], top: taskCard, isNeeded: () => report.task },
];

/** @type {Record<string, (table: Table, options: import("./grid.js").GridOptions) => HTMLElement>} */
const PICTURED_TABLES = {
  cachelines: cachelinesCard,
  topology: topologyCard,
  nodes: nodesCard,
  stalls: stallsCard,
  memory_use: memoryCard,
  processes: processesCard,
};

/** Whether another card shows all that it holds. @param {Table} table */
const isCovered = ({ name }) =>
  name === "summary" ||
  name === "region_sets" ||
  name === "ceiling_grid" ||
  (name === "latency_curve" && findTable("ceilings")) ||
  (name === "distances" && findTable("distance_matrix")) ||
  (viewHolding(name) === "code" && findTable("source")) ||
  (name === "accesses" && findTable("cachelines")) ||
  (name === "activity" && detailTable("slices"));

/** @param {string} table */
export const viewHolding = (table) =>
  VIEWS.find(({ tables }) => tables.includes(table))?.name ?? "tables";

/** @param {View} view */
export const tablesOf = (view) =>
  report.tables
    .filter(
      (table) =>
        viewHolding(table.name) === view.name &&
        !isCovered(table) &&
        (rowCount(table) || table.notes.length),
    )
    .sort((a, b) => view.tables.indexOf(a.name) - view.tables.indexOf(b.name));

export const viewsInUse = () => VIEWS.filter((view) => view.isNeeded?.() || tablesOf(view).length);

/** @param {Table} table @param {import("./grid.js").GridOptions} options */
export const cardOf = (table, options = {}) =>
  (PICTURED_TABLES[table.name] ?? tableCard)(table, options);
