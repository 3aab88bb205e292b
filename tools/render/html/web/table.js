// Any table of the report, whether or not the page knows it.
import { cellContent, headingOf, helpOf, isInUnit, shownText } from "./cells.js";
import { groupBy, rowsOf } from "./data.js";
import { button, card, el, facts, fill, note } from "./dom.js";
import { capitalised } from "./format.js";
import { grid } from "./grid.js";
import { caveatOf, metricMeaning, metricsContent } from "./metrics.js";
import { notesOf } from "./route.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Table} Table */
/** @typedef {import("./data.js").Column} Column */

/** @param {Table} table @param {string} wanted */
const hasColumn = (table, wanted) => table.columns.some(({ name }) => name === wanted);

/** Whether it waits behind "All columns". @param {Table} table @param {Column} column */
function isDetail(table, { name, flags }) {
  if (name === "reason" || name === "remedy")
    return hasColumn(table, "quality") || flags.includes("detail");
  if (name === "title") return hasColumn(table, "metric");
  if (name === "unit") return table.columns.some(isInUnit);
  return name === "paired" || flags.includes("detail");
}

/** @param {Table} table @param {Row[]} rows @param {boolean} withDetail */
const columnsWorthShowing = (table, rows, withDetail) =>
  table.columns.filter(
    (column) =>
      (withDetail || !isDetail(table, column)) &&
      column.name !== "depth" &&
      rows.some((row) => row[column.name] != null),
  );

/** Each reason once, where the text report has a column of them. @param {Table} table */
function caveatNotes(table) {
  const reasons = table.columns.find(({ name }) => name === "reason");
  if (!reasons || reasons.flags.includes("detail") || !hasColumn(table, "quality")) return [];
  const doubtful = rowsOf(table).filter((row) => row.reason);
  return [...groupBy(doubtful, caveatOf)].slice(0, 10).map(([caveat, rows]) => {
    const names = [
      ...new Set(rows.map((row) => row.title ?? row.metric ?? row[table.columns[0].name])),
    ];
    return note(
      `${capitalised(rows[0].quality)} (${names.slice(0, 8).join(", ")}${names.length > 8 ? ", …" : ""}). ${caveat}`,
    );
  });
}

/** @param {Table} table @param {Row[]} rows @param {Column} column @param {boolean} asTree @returns {import("./grid.js").GridColumn} */
function gridColumnOf(table, rows, column, asTree) {
  const { name, flags } = column;
  const isNumber = flags.includes("right") || rows.some((row) => typeof row[name] === "number");
  const kind = ["tree", "prose", "name", "strip"].find(
    (flag) => flags.includes(flag) && (flag !== "tree" || asTree),
  );
  return {
    heading: headingOf(table, column),
    help: helpOf(column),
    kind: isNumber && kind !== "tree" ? "number" : (kind ?? (name === "reason" ? "prose" : "")),
    key: (row) => row[name],
    content: (row) => cellContent(table, column, row),
    title: (row) =>
      name === "quality"
        ? row.reason
        : flags.includes("name") || flags.includes("path")
          ? row[name]
          : null,
  };
}

/**
 * @param {Table} table @param {Row[]} rows All of its rows, or some.
 * @param {import("./grid.js").GridOptions & {withDetail?: boolean, without?: string[]}} options
 */
export function tableGrid(table, rows, { withDetail = false, without = [], ...options } = {}) {
  const worthShowing = columnsWorthShowing(table, rows, withDetail);
  const columns = table.columns.filter(
    (column) =>
      column.name === options.summed ||
      (worthShowing.includes(column) && !without.includes(column.name)),
  );
  const drawn = columns.map((column) => gridColumnOf(table, rows, column, rows === rowsOf(table)));
  if (options.picture) drawn.splice(1, 0, options.picture);
  if (table.name === "metric_balance")
    drawn.push({
      heading: "Explanation",
      kind: "prose",
      key: metricMeaning,
      content: metricMeaning,
    });
  return grid(drawn, rows, options);
}

/** @param {Table} table */
function recordFacts(table) {
  const [row] = rowsOf(table);
  return facts(
    columnsWorthShowing(table, [row], false).map((column) => [
      headingOf(table, column),
      cellContent(table, column, row),
      helpOf(column),
    ]),
  );
}

/** A grid with its filter, and the switch for the columns that the text report leaves out. @param {Table} table @param {import("./grid.js").GridOptions} options */
function browsableGrid(table, options) {
  const all = rowsOf(table);
  const holder = el("div");
  const filter = el("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${table.title}`,
    "aria-keyshortcuts": "/",
    oninput: draw,
  });
  let withDetail = false;
  const everyColumn = button(
    "All columns",
    () => {
      everyColumn.ariaPressed = String((withDetail = !withDetail));
      draw();
    },
    { "aria-pressed": false },
  );

  /** @type {import("./grid.js").Sorting} */
  const sorting = {};
  /** What each row shows, and its texts and ids in full. @type {string[] | undefined} */
  let texts;
  /** @param {Row} row */
  const textOf = (row) =>
    [
      ...columnsWorthShowing(table, [row], false).map((column) => shownText(table, column, row)),
      ...Object.values(row).filter((value) => typeof value === "string" || Number.isInteger(value)),
    ]
      .join("\n")
      .toLowerCase();

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const rows = wanted
      ? all.filter((_, i) => (texts ??= all.map(textOf))[i].includes(wanted))
      : all;
    fill(
      holder,
      rows.length
        ? tableGrid(table, rows, { ...options, withDetail, sorting })
        : note("No row matches."),
    );
  }

  draw();
  const hasDetail = columnsWorthShowing(table, all, true).some((column) => isDetail(table, column));
  return [
    el("div", { class: "tools" }, all.length > 15 && filter, hasDetail && everyColumn),
    holder,
  ];
}

/** @param {Table} table @param {import("./grid.js").GridOptions} options */
export function tableContent(table, options = {}) {
  const rows = rowsOf(table);
  const notes = notesOf(table);
  if (!rows.length) return table.notes.length ? notes : note("None.");
  if (table.shape === "metrics") return [metricsContent(table, options), notes];
  return [
    table.shape === "record" ? recordFacts(table) : browsableGrid(table, options),
    caveatNotes(table),
    notes,
  ];
}

/** @param {Table} table @param {import("./grid.js").GridOptions} options */
export const tableCard = (table, options = {}) =>
  card(table.title, { "data-table": table.name }, tableContent(table, options));
