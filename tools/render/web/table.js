// Any table of the report, whether or not the page knows it.
import { VALUE_COLUMNS, cellContent, headingOf } from "./cells.js";
import { rowsOf } from "./data.js";
import { button, card, el, facts, fill, note } from "./dom.js";
import { grid } from "./grid.js";
import { metricsContent } from "./metrics.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Table} Table */
/** @typedef {import("./data.js").Column} Column */

/** @param {Table} table @param {Row[]} rows @param {boolean} withDetail */
function columnsWorthShowing(table, rows, withDetail) {
  const unitIsShown = table.columns.some(({ name }) => VALUE_COLUMNS.includes(name));
  return table.columns.filter(
    ({ name, flags }) =>
      (withDetail || !flags.includes("detail")) &&
      name !== "depth" &&
      !(name === "unit" && unitIsShown) &&
      rows.some((row) => row[name] != null),
  );
}

/** @param {Table} table @param {Row[]} rows @param {Column} column @param {boolean} asTree @returns {import("./grid.js").GridColumn} */
function gridColumnOf(table, rows, column, asTree) {
  const { name, flags } = column;
  const isNumber = rows.some((row) => typeof row[name] === "number");
  const kind = ["tree", "prose", "name", "strip"].find(
    (flag) => flags.includes(flag) && (flag !== "tree" || asTree),
  );
  return {
    heading: headingOf(table, column),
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
  const columns = columnsWorthShowing(table, rows, withDetail).filter(
    ({ name }) => !without.includes(name),
  );
  return grid(
    columns.map((column) => gridColumnOf(table, rows, column, rows === rowsOf(table))),
    rows,
    options,
  );
}

/** @param {Table} table */
export function recordFacts(table) {
  const [row] = rowsOf(table);
  return facts(
    columnsWorthShowing(table, [row], false).map((column) => [
      headingOf(table, column),
      cellContent(table, column, row),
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

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const matches = (/** @type {Row} */ row) =>
      Object.values(row).some(
        (value) =>
          (typeof value === "string" || Number.isInteger(value)) &&
          String(value).toLowerCase().includes(wanted),
      );
    const rows = wanted ? all.filter(matches) : all;
    fill(
      holder,
      rows.length ? tableGrid(table, rows, { ...options, withDetail }) : note("No row matches."),
    );
  }

  draw();
  const hasDetail =
    columnsWorthShowing(table, all, true).length > columnsWorthShowing(table, all, false).length;
  return [
    el("div", { class: "tools" }, all.length > 15 && filter, hasDetail && everyColumn),
    holder,
  ];
}

/** @param {Table} table @param {import("./grid.js").GridOptions} options */
export function tableContent(table, options = {}) {
  const rows = rowsOf(table);
  const notes = table.notes.map((text) => note(text));
  if (!rows.length) return notes.length ? notes : note("None.");
  if (table.shape === "metrics") return [metricsContent(table, options), notes];
  return [table.shape === "record" ? recordFacts(table) : browsableGrid(table, options), notes];
}

/** @param {Table} table @param {import("./grid.js").GridOptions} options */
export const tableCard = (table, options = {}) =>
  card(table.title, { "data-table": table.name }, tableContent(table, options));
