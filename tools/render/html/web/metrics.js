// Metrics, counts and intervals: each value with its quality and what it means.
import { detailRows, groupBy, rowsOf } from "./data.js";
import { badge, choice, el, fill, menu, note } from "./dom.js";
import { capitalised, formatAlike, formatShare, formatValue } from "./format.js";
import { grid } from "./grid.js";
import { intervalGraphs } from "./intervals.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./grid.js").GridColumn} GridColumn */

/** @param {Row} row */
export const metricKey = (row) => row.event ?? `${row.set}.${row.metric}`;

/** @param {Row} row */
export const metricTitle = (row) => row.event ?? (row.title || row.metric);

/** @param {Row} row */
const explanationOf = (row) =>
  detailRows("explanations").find((other) => metricKey(other) === metricKey(row));

/** Why it is not exact, and what helps. @param {Row} row */
export const caveatOf = (row) =>
  [
    row.reason && `${capitalised(row.reason)}.`,
    row.remedy,
    row.note && `${capitalised(row.note)}.`,
    row.warn_reason && `${capitalised(row.warn_reason)}.`,
  ]
    .filter(Boolean)
    .join(" ");

/** @param {Row} row */
export function metricMeaning(row) {
  const { description, better } = explanationOf(row) ?? {};
  return [
    description,
    better === "lower" || better === "higher" ? `${capitalised(better)} is better.` : "",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Row} row */
function spreadOf(row) {
  if (row.stddev_pct == null) return null;
  return `±${formatShare(row.stddev_pct)} (${formatValue(row.min, row.unit)} to ${formatValue(row.max, row.unit)})`;
}

/** In its set's tree, where a parent comes before its children. @param {Row} row @param {Row[]} rows */
function depthOf(row, rows) {
  let depth = 0;
  let parent = row.parent;
  for (let index = parent ? rows.indexOf(row) : 0; parent && index-- > 0;) {
    if (rows[index].metric !== parent) continue;
    parent = rows[index].parent;
    depth++;
  }
  return depth;
}

/** @param {Row[]} rows @param {import("./grid.js").GridOptions} options */
function totalsGrid(rows, options) {
  // One cause, such as a missing PMU, often lies behind many rows.
  const repeated = [...groupBy(rows.filter(caveatOf), caveatOf)]
    .filter(([, same]) => same.length > 1)
    .map(([text]) => text);
  const footnote = (/** @type {Row} */ row) => repeated.indexOf(caveatOf(row)) + 1;
  /** @type {(GridColumn | false)[]} */
  const columns = [
    {
      heading: rows[0].event ? "Event" : "Metric",
      kind: "",
      key: metricTitle,
      content: (row) => "\u2003".repeat(depthOf(row, rows)) + metricTitle(row),
      title: metricKey,
    },
    {
      heading: "Value",
      kind: "number",
      key: (row) => row.value,
      content: (row) => el("b", {}, formatValue(row.value, row.unit)),
    },
    rows.some(spreadOf) && {
      heading: "Spread",
      kind: "number",
      key: (row) => row.stddev_pct,
      content: spreadOf,
    },
    {
      heading: "Quality",
      kind: "",
      key: (row) => row.quality,
      title: caveatOf,
      content: (row) => [badge(row.quality), footnote(row) > 0 && el("sup", {}, footnote(row))],
    },
    rows.some((row) => metricMeaning(row) || (caveatOf(row) && !footnote(row))) && {
      heading: "Explanation",
      kind: "prose",
      key: metricMeaning,
      content: (row) => [metricMeaning(row), " ", !footnote(row) && el("i", {}, caveatOf(row))],
    },
  ];
  return [
    grid(
      columns.filter((column) => column !== false),
      rows,
      { ...options, page: 100 },
    ),
    repeated.map((text, index) => note(el("sup", {}, index + 1), " ", text)),
  ];
}

/** With ~ in front if it is scaled or estimated. @param {Row | undefined} row @param {(value: number) => string} [format] */
export function markedValue(row, format) {
  if (!row) return "";
  const isRough = row.value != null && row.quality != null && row.quality !== "exact";
  return (isRough ? "~" : "") + (format?.(row.value) ?? formatValue(row.value, row.unit));
}

/** A row for each thread, CPU or interval, and a column for each metric. @param {Row[]} rows @param {string} scope */
function pivotGrid(rows, scope) {
  const lines = [...groupBy(rows, (row) => `${row.time_s} ${row.id}`).values()].map((same) => ({
    ...same[0],
    values: new Map(same.map((row) => [metricKey(row), row])),
  }));
  const metrics = [...groupBy(rows, metricKey)];
  const absent = metrics.filter(([, same]) => same.every((row) => row.value == null));
  /** @type {GridColumn[]} */
  const columns = metrics
    .filter((metric) => !absent.includes(metric))
    .map(([key, same]) => ({
      key,
      first: same[0],
      format: formatAlike(
        same.map((row) => row.value),
        same[0].unit,
      ),
    }))
    .map(({ key, first, format }) => ({
      heading: metricTitle(first),
      help: metricMeaning(first),
      kind: "number",
      key: (line) => line.values.get(key)?.value,
      content: (line) => markedValue(line.values.get(key), format),
      title: (line) =>
        line.values.has(key)
          ? `${line.values.get(key).quality}. ${caveatOf(line.values.get(key))}`
          : null,
    }));
  if (scope !== "total")
    columns.unshift({
      heading: capitalised(scope),
      kind: "",
      key: (line) => line.id,
      content: (line) => `${line.id} ${line.name ?? ""}`,
    });
  if (rows[0].time_s != null)
    columns.unshift({
      heading: "Until",
      kind: "",
      key: (line) => line.time_s,
      content: (line) => `${line.time_s.toFixed(3)} s`,
    });
  return [
    rows[0].time_s != null && intervalGraphs(rows),
    el("div", { class: "pivot" }, grid(columns, lines)),
    rows.some((row) => markedValue(row).startsWith("~")) &&
      note("~ marks a scaled or estimated value."),
    [
      ...groupBy(
        absent.map(([, [first]]) => first),
        caveatOf,
      ),
    ].map(([caveat, same]) => note(`Unavailable (${same.map(metricTitle).join(", ")}). ${caveat}`)),
  ];
}

/** @param {import("./data.js").Table} table @param {import("./grid.js").GridOptions} options */
export function metricsContent(table, options) {
  const byScope = groupBy(rowsOf(table), (row) => row.scope);
  const scopes = [...byScope.keys()];
  const holder = el("div", { class: "metrics" });
  /** @param {string} scope */
  function draw(scope) {
    fill(
      holder,
      [...groupBy(byScope.get(scope) ?? [], (row) => row.set).values()].map((rows) => [
        rows[0].set && el("h3", {}, rows[0].set_title || rows[0].set),
        scope === "total" && rows[0].time_s == null
          ? totalsGrid(rows, options)
          : pivotGrid(rows, scope),
      ]),
    );
  }
  draw(scopes[0]);
  const control =
    scopes.length > 4
      ? menu("By", scopes, (index) => draw(scopes[index]))
      : choice("By", scopes, draw);
  return [el("div", { class: "tools" }, scopes.length > 1 && control), holder];
}
