// From a finding to the rows that it rests on.
import { cellText, headingOf } from "./cells.js";
import { findTable, rowsOf, sumOf } from "./data.js";
import { el } from "./dom.js";
import { hrefOf } from "./route.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Table} Table */

/** One for each table that it cites. A line's accesses open with the line. @param {Row} finding @param {number} index */
export const evidenceLinks = (finding, index) =>
  [...new Set([...Object.keys(finding.evidence), finding.table])]
    .flatMap((name) => (name === "accesses" ? [] : (findTable(name) ?? [])))
    .map(({ name, title }, at) =>
      el("a", { href: hrefOf({ table: name, finding: index }) }, at ? title : `Evidence: ${title}`),
    );

/** @param {Row} finding @param {Table} table */
function citedRows(finding, table) {
  /** @type {number[]} */
  const indices = finding.evidence[table.name]?.rows ?? [];
  return new Set(indices.flatMap((index) => rowsOf(table)[index] ?? []));
}

/** @param {Row} finding @param {Table} table @returns {import("./grid.js").GridOptions} */
export function markingOf(finding, table) {
  const rows = citedRows(finding, table);
  return { isMarked: (row) => rows.has(row), summed: finding.evidence[table.name]?.sum };
}

/** The finding again, and what the marked rows come to. @param {Row} finding @param {Table} table */
export function evidenceBanner(finding, table) {
  const { sum, rest } = finding.evidence[table.name] ?? {};
  const column = table.columns.find(({ name }) => name === sum);
  const rows = [...citedRows(finding, table)];
  return el(
    "div",
    { class: "evidence" },
    el("p", {}, finding.text),
    column &&
      rows.length > 0 &&
      el(
        "p",
        {},
        `Under “${headingOf(table, column)}”, the `,
        rows.length > 1 ? `${rows.length} marked rows add up to ` : "marked row has ",
        el("b", {}, cellText(table, column, sumOf(rows.map((row) => row[sum])))),
        ". ",
        rest,
      ),
  );
}
