// What perfset probe measured: the curves of latency, and matrices of bandwidths and distances.
import { groupBy, largest, smallest, tableRows } from "./data.js";
import { card, choice, el, facts, fill, menu, note, svg } from "./dom.js";
import { MISSING, countOf, formatShare, formatValue } from "./format.js";
import { LogGraph } from "./loggraph.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

/** To three digits, and in powers of ten, as such figures are quoted.
 * @param {number | null} number @param {string} unit */
export function formatCeiling(number, unit) {
  if (number == null) return MISSING;
  const [factor, name] =
    unit === "s" ? [1e9, "ns"] : unit === "B/s" ? [1e-9, "GB/s"] : [1e-9, "GFLOP/s"];
  return `${Number((number * factor).toPrecision(3))} ${name}`;
}

const CURVE_TITLES = new Map([
  ["caches", "Caches"],
  ["small", "TLBs, small pages"],
  ["huge", "TLBs, huge pages"],
]);

/** @param {string} curve @param {Row[]} points */
function latencyGraph(curve, points) {
  /** @param {string} column */
  const range = (column) => ({
    low: smallest(points.map((point) => point[column])),
    high: largest(points.map((point) => point[column])),
  });
  const graph = new LogGraph(
    { ...range("bytes"), base: 4, title: "Working set", format: (size) => formatValue(size, "B") },
    {
      ...range("latency_s"),
      base: 10,
      title: "Latency of a load",
      format: (seconds) => formatCeiling(seconds, "s"),
    },
    320,
  );
  const edges = tableRows("ceilings").filter(
    ({ kind, kernel, value }) =>
      value > 0 && (curve === "caches" ? kind === "size" : kind === "tlb" && kernel === curve),
  );
  const place = (/** @type {Row} */ point) => [graph.x(point.bytes), graph.y(point.latency_s)];
  return [
    graph.draw(
      "Latency against the working set",
      edges.map(({ level, value }) => {
        const x = graph.x(value);
        return svg(
          "g",
          { class: "edge" },
          svg("line", { x1: x, x2: x, y1: graph.box.top, y2: graph.box.bottom }),
          svg(
            "text",
            { x: x - 6, y: graph.box.top + 16, "text-anchor": "end" },
            `${level}: ${formatValue(value, "B")}`,
          ),
        );
      }),
      svg(
        "g",
        { class: "line-0" },
        svg("polyline", { points: points.map(place).join(" ") }),
        points.map((point) => {
          const [cx, cy] = place(point);
          return withTooltip(svg("circle", { class: "dot", cx, cy, r: 3 }), () =>
            facts([
              ["Working set", formatValue(point.bytes, "B")],
              ["Latency", formatCeiling(point.latency_s, "s")],
              ["Spread", formatShare(point.spread_pct)],
            ]),
          );
        }),
      ),
    ),
    note(
      "Each step up is a level that no longer holds the working set. ",
      "The dashed lines are the sizes found in the curve.",
      points.some((point) => point.quality !== "exact") &&
        " It is an estimate, and may be too high.",
    ),
  ];
}

function latencyCard() {
  const points = tableRows("latency_curve").filter((row) => row.bytes > 0 && row.latency_s > 0);
  const curves = [...groupBy(points, (row) => row.curve)];
  if (!curves.length) return null;
  const titles = curves.map(([curve]) => CURVE_TITLES.get(curve) ?? curve);
  const holder = el("div", {}, latencyGraph(...curves[0]));
  return card(
    "Latency by working set",
    { "data-picture": "latency" },
    curves.length > 1 &&
      el(
        "div",
        { class: "toolbar" },
        choice("Curve", titles, (title) =>
          fill(holder, latencyGraph(...curves[titles.indexOf(title)])),
        ),
      ),
    holder,
  );
}

/** @param {Row} row @param {number} heat */
function ceilingCell(row, heat) {
  const mark = row.value != null && row.quality === "estimated" ? "~" : "";
  return withTooltip(
    el(
      "td",
      { tabindex: 0, style: { "--heat": heat } },
      mark + formatCeiling(row.value, row.unit),
      row.verified === false && el("small", {}, " not verified"),
    ),
    () =>
      facts([
        ["Value", formatCeiling(row.value, row.unit)],
        ["Spread", row.spread_pct && formatShare(row.spread_pct)],
        ["With write-allocate", row.traffic && formatCeiling(row.traffic, row.unit)],
        ["Threads", row.threads],
        ["Code", row.code],
        ["Why", row.reason],
      ]),
  );
}

/** `down` and `across` give a row's headings. Cells are shaded by their ratio to the least, so
 * that differences of a few percent stay pale.
 * @param {Row[]} rows @param {(row: Row) => string} down @param {(row: Row) => string} across */
function ceilingMatrix(rows, down, across) {
  const isShaded = (/** @type {Row} */ row) => row.value > 0 && !row.emulated;
  const values = rows.filter(isShaded).map((row) => row.value);
  const least = smallest(values);
  const full = Math.log(Math.max(largest(values) / least, 2));
  const columns = [...groupBy(rows, across).keys()];
  if (columns.every((heading) => /\d$/.test(heading)))
    columns.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return el(
    "div",
    { class: "scroller" },
    el(
      "table",
      { class: "matrix dense" },
      el(
        "tr",
        {},
        el("td", { class: "empty" }),
        columns.map((heading) => el("th", { scope: "col" }, heading)),
      ),
      [...groupBy(rows, down)].map(([heading, cells]) =>
        el(
          "tr",
          {},
          el("th", { scope: "row" }, heading),
          columns.map((column) => {
            const row = cells.find((cell) => across(cell) === column);
            return row
              ? ceilingCell(row, isShaded(row) ? Math.log(row.value / least) / full : 0)
              : el("td", { class: "empty" });
          }),
        ),
      ),
    ),
  );
}

function ratesCard() {
  const rates = tableRows("ceilings").filter(
    ({ kind, cpu_node }) => kind === "flops" || (kind === "bandwidth" && cpu_node == null),
  );
  const counts = [...groupBy(rates, (row) => row.threads)].sort(([a], [b]) => a - b);
  if (!counts.length) return null;
  const holder = el("div");
  /** @param {number} index */
  const draw = (index) =>
    fill(
      holder,
      [...groupBy(counts[index][1], (row) => row.kind).values()].map((rows) =>
        ceilingMatrix(
          rows,
          (row) => row.level ?? "flops",
          (row) => row.kernel,
        ),
      ),
    );
  draw(counts.length - 1);
  const titles = counts.map(([threads]) => countOf(threads, "thread"));
  return card(
    "Bandwidth and arithmetic",
    { "data-picture": "rates" },
    el("div", { class: "toolbar" }, menu("With", titles, draw, counts.length - 1)),
    holder,
    note("A bandwidth counts the bytes that the code names, and no write-allocate traffic."),
  );
}

/** @param {Row[]} cells of both kinds */
const nodeDistancesCard = (cells) =>
  cells.length > 2 &&
  card(
    "Measured distances between nodes",
    { "data-picture": "nodes" },
    [...groupBy(cells, (row) => row.unit).values()].map((rows) =>
      ceilingMatrix(
        rows.sort((a, b) => a.cpu_node - b.cpu_node || a.memory_node - b.memory_node),
        (row) => `CPUs of ${row.cpu_node}`,
        (row) => `memory of ${row.memory_node}`,
      ),
    ),
    note(
      cells.some((row) => row.emulated)
        ? "These nodes are emulated: their differences are not NUMA effects, and are not coloured."
        : "The latency of one load, and the rate at which all of a node's cores can load.",
    ),
  );

/** Those of a recording. Emulated ones are only shown by the probe itself. */
export const keptDistancesCard = () =>
  nodeDistancesCard(tableRows("ceilings").filter((row) => row.cpu_node != null && !row.emulated));

/** Those of perfset topo. */
export function topoDistancesCard() {
  const rows = tableRows("distances");
  return (
    rows.some((row) => row.latency_s != null) &&
    nodeDistancesCard(
      rows.flatMap(({ from, to, latency_s, bandwidth }) => [
        { cpu_node: from, memory_node: to, value: latency_s, unit: "s" },
        { cpu_node: from, memory_node: to, value: bandwidth, unit: "B/s" },
      ]),
    )
  );
}

function coresCard() {
  const pairs = tableRows("ceilings").filter((row) => row.other_cpu != null);
  const both = pairs.flatMap((row) => [row, { ...row, cpu: row.other_cpu, other_cpu: row.cpu }]);
  if (!pairs.length) return null;
  return card(
    "A cache line from core to core",
    { "data-picture": "cores" },
    ceilingMatrix(
      both.sort((a, b) => a.cpu - b.cpu),
      (row) => `CPU ${row.cpu}`,
      (row) => `CPU ${row.other_cpu}`,
    ),
  );
}

export const ceilingCards = () => [
  latencyCard(),
  ratesCard(),
  nodeDistancesCard(tableRows("ceilings").filter((row) => row.cpu_node != null)),
  coresCard(),
];
