// A sortable table that draws its rows a page at a time, as a list or as a tree.
import { childrenByDepth } from "./data.js";
import { button, el, fill } from "./dom.js";
import { formatNumber } from "./format.js";

/** @typedef {import("./data.js").Row} Row */
/**
 * @typedef {object} GridColumn
 * @property {string} heading
 * @property {string} [help] What the column means.
 * @property {(row: Row) => any} key What it sorts by; rows without one come last.
 * @property {(row: Row) => import("./dom.js").Child} content
 * @property {string} kind "number", "name", "prose", "tree" or "".
 * @property {(row: Row) => string | null} [title]
 */
/** @typedef {{heading?: string, direction?: string}} Sorting */
/**
 * @typedef {object} GridOptions
 * @property {number} [page] How many rows come first.
 * @property {(row: Row) => boolean} [isMarked]
 * @property {string} [summed] The column in which the marked rows add up.
 * @property {GridColumn} [picture] A column that the page draws, after the table's first.
 * @property {Sorting} [sorting] Kept up to date, for a grid that is drawn anew.
 * @property {(row: Row) => import("./dom.js").Child} [expansion] What a row opens to.
 * @property {Row[]} [open] The rows that start so.
 */

const textOrder = new Intl.Collator("en", { numeric: true });

/** @param {GridColumn} column @param {number} sign @returns {(a: Row, b: Row) => number} */
const rowOrder = (column, sign) => (left, right) => {
  const [a, b] = [column.key(left), column.key(right)];
  if (a == null || b == null) return Number(a == null) - Number(b == null);
  return sign * (typeof a === "string" ? textOrder.compare(a, b) : a - b);
};

/** @param {GridColumn[]} columns @param {Row[]} rows @param {GridOptions} options */
export function grid(columns, rows, options = {}) {
  const { page = 15, isMarked, expansion, open = [], sorting = {} } = options;
  const isTree = columns.some((column) => column.kind === "tree");
  const marked = isMarked ? rows.filter(isMarked) : [];
  // Marked rows come first, if some would be out of sight.
  if (!isTree && marked.some((row) => !rows.slice(0, page).includes(row)))
    rows = [...marked, ...rows.filter((row) => !isMarked?.(row))];
  const children = isTree ? childrenByDepth(rows) : new Map([[null, rows]]);
  const opened = new Set(isTree ? rows : open);
  const body = el("tbody");
  const footer = el("div", { class: "more" });
  /** @type {((a: Row, b: Row) => number) | undefined} */
  let order;
  let shown = Math.max(page, rows.indexOf(marked[Math.min(marked.length, 200) - 1]) + 1);

  /** @param {Row | null} parent @returns {Row[]} */
  function visibleUnder(parent) {
    const own = children.get(parent) ?? [];
    const sorted = order ? [...own].sort(order) : own;
    return isTree
      ? sorted.flatMap((row) => [row, ...(opened.has(row) ? visibleUnder(row) : [])])
      : sorted;
  }

  /** @param {Row} row @param {number} index */
  function toggle(row, index) {
    if (isTree && !children.get(row)?.length) return el("span", { class: "toggle" });
    const flip = () => {
      if (!opened.delete(row)) opened.add(row);
      draw();
      /** @type {HTMLElement | null} */ (body.querySelector(`[data-index="${index}"]`))?.focus();
    };
    return button("", flip, {
      class: "toggle",
      "data-index": index,
      "aria-expanded": opened.has(row),
      "aria-label": "Expand",
    });
  }

  /** @param {Row} row @param {number} index */
  function drawRow(row, index) {
    const cells = columns.map(({ kind, content, title }, at) =>
      el(
        "td",
        {
          class: kind || null,
          title: title?.(row),
          style: kind === "tree" ? { "--depth": Math.min(row.depth, 40) } : null,
        },
        (kind === "tree" || (expansion && at === 0)) && toggle(row, index),
        content(row),
      ),
    );
    return [
      el("tr", { class: isMarked?.(row) ? "marked" : null }, cells),
      expansion &&
        opened.has(row) &&
        el("tr", { class: "expansion" }, el("td", { colspan: columns.length }, expansion(row))),
    ];
  }

  function draw() {
    const visible = visibleUnder(null);
    const left = visible.length - shown;
    fill(body, visible.slice(0, shown).map(drawRow));
    const more = () => {
      shown += 200;
      draw();
      (footer.querySelector("button") ?? scroller).focus({ preventScroll: true });
    };
    fill(
      footer,
      left > 0 &&
        button(left > 200 ? `Show 200 more of ${formatNumber(left)}` : `Show ${left} more`, more),
    );
  }

  /** Numbers start with the largest; a third press restores the report's order. @param {number} index */
  function sortBy(index) {
    const steps =
      columns[index].kind === "number" ? ["descending", "ascending"] : ["ascending", "descending"];
    sorting.heading = columns[index].heading;
    sorting.direction = steps[steps.indexOf(headings[index].ariaSort ?? "") + 1];
    drawSorted();
  }

  function drawSorted() {
    const { direction } = sorting;
    const column = columns.find(({ heading }) => direction && heading === sorting.heading);
    headings.forEach(
      (heading, at) => (heading.ariaSort = columns[at] === column ? (direction ?? null) : null),
    );
    order = column && rowOrder(column, direction === "ascending" ? 1 : -1);
    draw();
  }

  const headings = columns.map(({ heading, help, kind }, index) =>
    el(
      "th",
      { scope: "col", class: kind === "number" ? kind : null, title: help },
      button(heading, () => sortBy(index)),
    ),
  );
  const scroller = el(
    "div",
    { class: "scroller", tabindex: -1 },
    el("table", {}, el("thead", {}, el("tr", {}, headings)), body),
  );
  drawSorted();
  return el("div", { class: "grid" }, scroller, footer);
}
