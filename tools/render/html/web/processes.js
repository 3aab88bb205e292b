// The tree of processes, each with its life on the run's time axis.
import { largest, rowsOf } from "./data.js";
import { card, el } from "./dom.js";
import { formatSeconds } from "./format.js";
import { tableContent } from "./table.js";

/** @param {import("./data.js").Table} table `processes` @param {import("./grid.js").GridOptions} options */
export function processesCard(table, options) {
  const rows = rowsOf(table);
  const start = -largest(rows.map((row) => -row.start_s));
  const length = largest(rows.map((row) => row.start_s + row.life_s)) - start;
  const share = (/** @type {number} */ part, /** @type {number} */ whole) =>
    `${whole > 0 ? Math.min((100 * part) / whole, 100) : 0}%`;
  /** @type {import("./grid.js").GridColumn} */
  const lives = {
    heading: "When it ran",
    help: "From its start to its end. The bar is as full as one CPU was busy with it.",
    kind: "",
    key: (row) => row.start_s,
    title: (row) => `${formatSeconds(row.start_s)} to ${formatSeconds(row.start_s + row.life_s)}`,
    content: (row) =>
      el(
        "span",
        { class: "lifetime" },
        el("i", {
          style: {
            left: share(row.start_s - start, length),
            width: share(row.life_s, length),
            "--busy": share(row.cpu_s ?? 0, row.life_s),
          },
        }),
      ),
  };
  return card(
    table.title,
    { "data-table": table.name },
    tableContent(table, { page: 40, ...options, picture: lives }),
  );
}
