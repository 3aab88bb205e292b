// The runs of each candidate, and the interval of each change.
import { groupBy, largest, smallest, tableRows } from "./data.js";
import { badge, card, el, fill, menu, note } from "./dom.js";
import { MISSING, countOf, formatChange, formatNumber, formatValue } from "./format.js";
import { Plot } from "./plot.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

/** @param {Row} row */
export const intervalText = (row) =>
  row.ci_low_pct == null
    ? "no interval"
    : `${formatChange(row.ci_low_pct)} to ${formatChange(row.ci_high_pct)}`;

/** @param {Row} row of `comparison` @param {string} candidate */
const medianIn = (row, candidate) =>
  row.candidate === candidate ? row.value : row.against === candidate ? row.baseline : null;

/** @param {Row[]} rows of `comparison`, for one metric */
function distributionPlot(rows) {
  const { metric, unit } = rows[0];
  const runs = tableRows("runs").filter((run) => run[metric] != null);
  if (!runs.length) return note("The single runs have no value of this metric.");
  const values = runs.map((run) => run[metric]);
  const plot = new Plot(smallest(values), largest(values), (value) => formatValue(value, unit));
  return plot.draw(
    "runs",
    [...groupBy(runs, (run) => run.candidate)].map(([candidate, own]) => {
      const median = rows.map((row) => medianIn(row, candidate)).find((value) => value != null);
      const dots = own.map((run, index) => {
        const dot = plot.mark("dot", run[metric]);
        // Successive multiples of the golden ratio spread evenly, so equal values stay apart.
        dot.style.top = `${15 + 70 * ((index * 0.618 + 0.5) % 1)}%`;
        return withTooltip(dot, () => [
          el("b", {}, formatValue(run[metric], unit)),
          ` in round ${run.round}`,
        ]);
      });
      return {
        label: el("code", { title: candidate }, candidate),
        marks: [dots, median != null && plot.mark("median", median)],
        remark: [
          el("b", {}, formatValue(median, unit)),
          el("small", {}, `median of ${countOf(own.length, "run")}`),
        ],
      };
    }),
  );
}

/** @param {Row[]} rows of `comparison` @param {(row: Row) => import("./dom.js").Child} labelOf */
function intervalPlot(rows, labelOf) {
  const ends = [
    0,
    ...rows
      .flatMap((row) => [row.change_pct, row.ci_low_pct, row.ci_high_pct])
      .filter((end) => end != null),
  ];
  const plot = new Plot(
    Math.min(smallest(ends), -1),
    Math.max(largest(ends), 1),
    (share) => `${share > 0 ? "+" : ""}${formatNumber(share)}%`,
  );
  return plot.draw(
    "intervals",
    rows.map((row) => ({
      label: labelOf(row),
      marks: [
        plot.mark("zero", 0),
        row.ci_low_pct != null &&
          row.ci_high_pct != null &&
          plot.mark(`interval ${row.verdict}`, row.ci_low_pct, row.ci_high_pct),
        row.change_pct != null && plot.mark(`estimate ${row.verdict}`, row.change_pct),
      ],
      remark: [
        el(
          "span",
          {},
          el("b", {}, formatChange(row.change_pct)),
          " ",
          badge(row.verdict ?? MISSING),
        ),
        el("small", {}, intervalText(row)),
      ],
    })),
  );
}

export function distributionsCard() {
  const metrics = [
    ...groupBy(
      tableRows("comparison").filter((row) => row.value != null),
      (row) => row.metric,
    ).values(),
  ];
  if (!metrics.length) return null;
  const holder = el("div");
  /** @param {number} index */
  function draw(index) {
    const rows = metrics[index];
    fill(
      holder,
      el("h3", {}, "Each run"),
      distributionPlot(rows),
      el(
        "h3",
        {},
        "Change against ",
        el("code", {}, rows[0].against),
        ", with its confidence interval",
      ),
      intervalPlot(rows, (row) => el("code", { title: row.candidate }, row.candidate)),
    );
  }
  draw(0);
  return card(
    "Distributions and intervals",
    { class: "card distributions" },
    el(
      "div",
      { class: "toolbar" },
      menu(
        "Metric",
        metrics.map(([row]) => row.title ?? row.metric),
        draw,
      ),
    ),
    holder,
  );
}
