// The report that data.c put into the page.

/** @typedef {Record<string, any>} Row */
/** @typedef {{name: string, flags: string[], help?: string, cells: any[]}} Column `help` is an index too. */
/**
 * @typedef {object} Table
 * @property {string} name
 * @property {string} title
 * @property {"rows" | "metrics" | "record"} shape
 * @property {string[]} notes
 * @property {Column[]} columns In the page, a cell that is a string is an index into `texts`.
 * @property {Row[]} [rows] Kept by rowsOf().
 * @property {boolean} [isWhole] It could not be narrowed to the selection.
 */
/** @typedef {{function: string, module: string, basis: string, tables: Table[], isWhole?: boolean}} Annotation */
/**
 * @typedef {object} Report
 * @property {Table[]} tables Those of the other formats.
 * @property {Table[]} detail Those of tools/analyse/detail/detail.h.
 * @property {Annotation[]} annotations
 * @property {Row[]} findings As in JSON, with their `evidence`: by table, the rows' indices and the column to add up.
 * @property {Record<string, Report>} selections By their threads. They have only the first four of these.
 * @property {Row | null} task As in JSON.
 * @property {string[]} texts
 */

/** @type {Report} */
export const wholeReport = {
  tables: [],
  detail: [],
  annotations: [],
  findings: [],
  selections: {},
  task: null,
  texts: [],
};

/** What is shown: that, or a selection from it. */
export const report = { ...wholeReport };

/** Whether the page has a report on them. @param {string} threads */
export function narrowTo(threads) {
  const part = wholeReport.selections[threads];
  Object.assign(report, wholeReport);
  if (!part) return false;
  /** @template T @param {T[]} own @param {T[]} all @param {(item: T) => string} keyOf */
  function completed(own, all, keyOf) {
    const keys = new Set(own.map(keyOf));
    const others = all.filter((item) => !keys.has(keyOf(item)));
    return [...own, ...others.map((item) => ({ ...item, isWhole: true }))];
  }
  report.findings = part.findings;
  report.tables = completed(part.tables, wholeReport.tables, ({ name }) => name);
  report.detail = [...part.detail, ...wholeReport.detail];
  report.annotations = completed(part.annotations, wholeReport.annotations, (it) => it.function);
  return true;
}

export async function loadReport() {
  const encoded = atob(document.getElementById("report")?.textContent ?? "");
  const bytes = new Uint8Array(encoded.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = encoded.charCodeAt(i);
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  Object.assign(report, Object.assign(wholeReport, await new Response(inflated).json()));
}

/** @param {any} cell */
export const cellValue = (cell) => (typeof cell === "string" ? report.texts[Number(cell)] : cell);

/** @param {string} name @param {Table[]} among */
export const findTable = (name, among = report.tables) =>
  among.find((table) => table.name === name);

/** @param {Table | undefined} table */
export const rowCount = (table) => table?.columns[0].cells.length ?? 0;

/** @param {Table | undefined} table @returns {Row[]} */
export function rowsOf(table) {
  if (!table) return [];
  if (table.rows) return table.rows;
  // Copies of one blank row share their layout, which is several times faster to fill.
  const blank = Object.fromEntries(table.columns.map(({ name }) => [name, null]));
  /** @type {Row[]} */
  const rows = table.columns[0].cells.map(() => ({ ...blank }));
  for (const { name, cells } of table.columns)
    rows.forEach((row, i) => (row[name] = cellValue(cells[i])));
  return (table.rows = rows);
}

/** For tables too long to make an object of each row. @param {Table} table */
export const cellsOf = (table) =>
  Object.fromEntries(table.columns.map(({ name, cells }) => [name, cells]));

/** @param {string} name */
export const tableRows = (name) => rowsOf(findTable(name));

/** @param {string} name */
export const detailTable = (name) => findTable(name, report.detail);

/** @param {string} name */
export const detailRows = (name) => rowsOf(detailTable(name));

/**
 * In order of first appearance.
 * @template T, K
 * @param {Iterable<T>} items @param {(item: T) => K} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}

/** Each row's children, by the `depth` of rows in pre-order. The roots are those of null. @param {Row[]} rows */
export function childrenByDepth(rows) {
  /** @type {Map<Row | null, Row[]>} */
  const children = new Map([[null, []]]);
  /** @type {Row[]} */
  const path = [];
  for (const row of rows) {
    path.length = Math.min(path.length, row.depth);
    const parent = path.at(-1) ?? null;
    children.get(parent)?.push(row) ?? children.set(parent, [row]);
    path.push(row);
  }
  return children;
}

/** @param {number[]} numbers */
export const sumOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

/** @param {number[]} numbers */
export const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

/** @param {number[]} numbers */
export const smallest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);

/** @param {number} number @param {number} low @param {number} high */
export const clamp = (number, low, high) => Math.max(low, Math.min(high, number));
