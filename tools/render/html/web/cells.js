// A column's heading and cells, by its name and flags.
import { cellValue, clamp, detailRows, report } from "./data.js";
import { badge, el } from "./dom.js";
import {
  MISSING,
  baseName,
  capitalised,
  formatAlike,
  formatChange,
  formatShare,
  formatValue,
} from "./format.js";
import { basisFor, functionLink } from "./route.js";
import { selectionLink } from "./selection.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Table} Table */
/** @typedef {import("./data.js").Column} Column */

/** Whether it is in the unit of its row. @param {Column} column */
export const isInUnit = ({ name, flags }) =>
  flags.includes("in_unit") || name === "value" || name === "baseline";

const BADGE_COLUMNS = ["quality", "verdict", "outcome"];

/** These end in a column for each metric. It has its set's name in front where its own is taken. */
const TABLES_WITH_METRICS = ["procedures", "regions", "runs", "placements", "scaling"];

/** @param {Table} table @param {string} name of a column */
function metricOfColumn(table, name) {
  if (!TABLES_WITH_METRICS.includes(table.name)) return undefined;
  const isRenamed = (/** @type {Row} */ { set, metric }) =>
    table.columns.some((other) => other.name === `${set}.${metric}`);
  return detailRows("explanations").find(
    (row) => name === `${row.set}.${row.metric}` || (name === row.metric && !isRenamed(row)),
  );
}

/** @param {Table} table @param {Column} column */
export function headingOf(table, { name, flags }) {
  const metric = metricOfColumn(table, name);
  if (metric) return metric.title || name;
  const stem = name.replace(flags.includes("bytes") ? /_bytes$/ : /_(s|pct)$/, "");
  const twin =
    name.endsWith("_pct") &&
    table.columns.some((other) => [stem, `${stem}_s`].includes(other.name));
  const words = stem
    .replaceAll("_", " ")
    .replace(/\b(cpu|ci|mpi|numa|pid|tid|pmu|ipc)(?=s?\b)/g, (word) => word.toUpperCase());
  return capitalised(words) + (twin ? " %" : "");
}

/** Without its Markdown. @param {Column} column */
export const helpOf = ({ help }) =>
  cellValue(help)
    ?.replace(/\[(.*?)\]\(.*?\)/g, "$1")
    .replaceAll("`", "");

/** @param {number} seconds */
const withMilliseconds = (seconds) =>
  seconds !== 0 && Math.abs(seconds) < 0.0005
    ? `${seconds < 0 ? ">-" : "<"}0.001 s`
    : `${seconds.toFixed(3)} s`;

/** @type {WeakMap<Column, (number: number) => string>} */
const columnFormats = new WeakMap();

/** A column has one unit. Long times have the same throughout a table. @param {Table} table @param {Column} column @param {string} unit */
function formatOf(table, column, unit) {
  const isCoarse = (/** @type {Column} */ { name, flags }) =>
    /(?<!_per)_s$/.test(name) && !flags.includes("fine");
  const isLong = (/** @type {Column} */ other) =>
    isCoarse(other) && other.cells.some((cell) => Math.abs(cell) >= 0.1);
  const format =
    columnFormats.get(column) ??
    (unit === "s" && isCoarse(column) && table.columns.some(isLong)
      ? withMilliseconds
      : formatAlike(column.cells, unit));
  columnFormats.set(column, format);
  return format;
}

/** @param {Table} table @param {Column} column @param {any} value */
export function cellText(table, column, value) {
  const { name, flags } = column;
  const metric = metricOfColumn(table, name);
  if (metric && typeof value === "number") return formatOf(table, column, metric.unit)(value);
  if (value == null)
    return flags.some((flag) => ["prose", "name", "path", "id"].includes(flag)) ? "" : MISSING;
  if (typeof value === "string") return flags.includes("path") ? baseName(value) : value;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (flags.includes("bytes")) return formatOf(table, column, "B")(value);
  if (flags.includes("id")) return String(value);
  if (/^(change|ci_low|ci_high)_pct$/.test(name)) return formatChange(value);
  if (name.endsWith("_pct")) return formatShare(value);
  if (!name.endsWith("_s") || name.endsWith("_per_s")) return formatValue(value);
  const text = formatOf(table, column, "s")(value);
  return /^(change|ci_low|ci_high)_s$/.test(name) && /^\d/.test(text) && value > 0
    ? `+${text}`
    : text;
}

/** What a cell says, and so what a filter looks at. @param {Table} table @param {Column} column @param {Row} row @returns {string} */
export function shownText(table, column, row) {
  const value = row[column.name];
  if (value != null && column.name === "metric")
    return (
      row.title ||
      detailRows("explanations").find(({ set, metric }) => set === row.set && metric === value)
        ?.title ||
      value
    );
  if (typeof value === "number" && row.unit && isInUnit(column))
    return formatValue(value, row.unit);
  return cellText(table, column, value);
}

/** @param {number} share @param {string} text */
const shareBar = (share, text) =>
  el(
    "span",
    { class: "share" },
    text,
    el("span", { class: "bar", style: { "--share": `${clamp(share, 0, 100)}%` } }),
  );

/** @param {Table} table @param {Column} column @param {Row} row @returns {import("./dom.js").Child} */
export function cellContent(table, column, row) {
  const value = row[column.name];
  const text = shownText(table, column, row);
  if (value == null) return text;
  // A table may have several places, each with its prefix.
  const [, prefix, part] = column.name.match(/^(\w+_|)(function|file|line)$/) ?? [];
  const place = {
    module: row[`${prefix ?? ""}module`],
    line: row[`${prefix ?? ""}line`],
    basis: basisFor(table.name),
  };
  if (part && row[`${prefix}function`]) return functionLink(row[`${prefix}function`], place, text);
  if (column.name === "name" && row.kind === "function") return functionLink(value, place);
  if (/(^|_)[pt]id$/.test(column.name))
    return selectionLink(column.name.endsWith("tid") ? "tid" : "pid", value);
  // A service is often named for a system call, or for a function that left no frame.
  if (
    column.name === "service" &&
    report.annotations.some((annotation) => annotation.function === value)
  )
    return functionLink(value, { basis: basisFor(table.name) });
  if (column.flags.includes("bar")) return shareBar(value, text);
  if (BADGE_COLUMNS.includes(column.name)) return badge(value);
  return text;
}
