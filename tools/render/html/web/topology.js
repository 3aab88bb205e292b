// Packages, nodes, caches and cores as nested boxes, coloured by a metric.
import { childrenByDepth, detailRows, groupBy, largest, report, rowsOf, smallest } from "./data.js";
import { card, el, facts, fill, menu, note } from "./dom.js";
import { formatValue } from "./format.js";
import { caveatOf, markedValue, metricKey, metricTitle } from "./metrics.js";
import { notesOf } from "./route.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {{title: string, valueOf: (part: Row) => Row | undefined}} Measure The row is like one of `metrics`. */

/** @type {Record<string, string>} */
const PART_NAMES = {
  package: "Package",
  numa: "NUMA node",
  core: "Core",
  cpu: "CPU",
  l1d: "L1d",
  l1i: "L1i",
};

/** @param {Row} part */
const partName = ({ kind, id }) =>
  `${PART_NAMES[kind] ?? kind.toUpperCase()} ${id == null ? "" : /\d/.test(kind) ? `#${id}` : id}`;

/** @param {Row[]} parts @returns {Measure[]} */
function measuresOf(parts) {
  const placed = detailRows("metrics").filter((row) => row.scope !== "total");
  const metrics = [...groupBy(placed, metricKey).values()]
    .filter((rows) => rows.some((row) => row.value != null))
    .map((rows) => {
      const byPart = new Map(rows.map((row) => [`${row.scope} ${row.id}`, row]));
      return {
        title: `${rows[0].set}: ${metricTitle(rows[0])}`,
        valueOf: (/** @type {Row} */ part) => byPart.get(`${part.kind} ${part.id}`),
      };
    });
  const own = [
    ["cpu_s", "CPU time by node", "s"],
    ["resident_bytes", "Resident memory by node", "B"],
  ]
    .filter(([column]) => parts.some((part) => part[column] != null))
    .map(([column, title, unit]) => ({
      title,
      valueOf: (/** @type {Row} */ part) =>
        part[column] == null ? undefined : { value: part[column], unit },
    }));
  return [...metrics, ...own];
}

/** Each kind of part has a scale of its own, since a package holds the sum of its cores. @param {Row[]} parts @param {Measure} [measure] */
function heatsOf(parts, measure) {
  /** @type {Map<Row, number>} */
  const heats = new Map();
  for (const same of groupBy(
    parts.filter((part) => measure?.valueOf(part)?.value != null),
    (part) => part.kind,
  ).values()) {
    const values = same.map((part) => measure?.valueOf(part)?.value);
    const [low, high] = [Math.min(smallest(values), 0), largest(values)];
    same.forEach((part, i) => heats.set(part, high > low ? (values[i] - low) / (high - low) : 0));
  }
  return heats;
}

/** @param {Row[]} parts @param {Measure} [measure] */
function machineBoxes(parts, measure) {
  const children = childrenByDepth(parts);
  const heats = heatsOf(parts, measure);
  /** @param {Row} part @returns {HTMLElement} */
  function box(part) {
    const row = measure?.valueOf(part);
    const size = part.size ? formatValue(part.size, "B") : null;
    const head = el(
      "div",
      { class: "part-head", tabindex: 0, style: { "--heat": heats.get(part) ?? 0 } },
      el("span", {}, partName(part), " ", size && el("small", {}, `· ${size}`)),
      row && el("b", {}, markedValue(row)),
    );
    withTooltip(head, () => [
      el("b", {}, partName(part)),
      facts([
        ["CPUs", part.cpus || "none"],
        ["Size", size],
        [measure?.title ?? "", row && formatValue(row.value, row.unit)],
        ["Quality", row?.quality],
      ]),
      measure && (row ? caveatOf(row) : "Not measured here."),
    ]);
    const inner = children.get(part) ?? [];
    return el(
      "div",
      { class: "part", "data-kind": part.kind },
      head,
      inner.length > 0 && el("div", { class: "parts" }, inner.map(box)),
    );
  }
  return (children.get(null) ?? []).map(box);
}

/** @param {import("./data.js").Table} table `topology` */
export function topologyCard(table) {
  const parts = rowsOf(table);
  const measures = measuresOf(parts);
  const machine = el("div", { class: "parts machine" }, machineBoxes(parts, measures[0]));
  return card(
    table.title,
    { "data-table": table.name },
    measures.length > 0 &&
      el(
        "div",
        { class: "toolbar" },
        menu(
          "Colour by",
          measures.map(({ title }) => title),
          (index) => fill(machine, machineBoxes(parts, measures[index])),
        ),
        el("span", { class: "scale" }, "0", el("i"), "the largest of its kind"),
      ),
    machine,
    report.task &&
      !detailRows("metrics").length &&
      note("To colour it by any metric, measure with --by cpu."),
    notesOf(table),
  );
}
