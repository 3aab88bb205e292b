// The runs of each candidate, and the interval of each change.
import { detailRows, groupBy, largest, smallest, tableRows } from "./data.js";
import { badge, card, el, fill, menu } from "./dom.js";
import {
  MISSING,
  countOf,
  differingParts,
  formatChange,
  formatNumber,
  formatValue,
  intervalText,
} from "./format.js";
import { Plot } from "./plot.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

/** @param {string} name */
function candidateLabel(name) {
  const all = tableRows("candidates");
  const at = all.findIndex(({ candidate }) => candidate === name);
  const [names, commands] = ["candidate", "command"].map((column) =>
    differingParts(
      all.map((row) => row[column] ?? ""),
      24,
    ),
  );
  const tellsApart = new Set(commands).size > 1 && all[at]?.command !== name;
  return el(
    "span",
    { title: all[at]?.command ?? name },
    el("b", {}, names[at] ?? name),
    tellsApart && [" ", el("code", {}, commands[at])],
  );
}

/** @param {number[]} values */
function medianOf(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return sorted.length ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : null;
}

/** @param {Row} gauge of `explanations` @param {string} column of `runs` */
function distributionPlot({ unit }, column) {
  const runs = tableRows("runs").filter((run) => run[column] != null);
  const byCandidate = groupBy(runs, (run) => run.candidate);
  const values = runs.map((run) => run[column]);
  const plot = new Plot(smallest(values), largest(values), (value) => formatValue(value, unit));
  if (!unit && values.every(Number.isInteger)) plot.ticks = plot.ticks.filter(Number.isInteger);
  return plot.draw(
    "runs",
    tableRows("candidates").map((candidate) => {
      const own = byCandidate.get(candidate.candidate) ?? [];
      const median = medianOf(own.map((run) => run[column]));
      const dots = own.map((run, index) => {
        const dot = plot.mark("dot", run[column]);
        // Successive multiples of the golden ratio spread evenly, so equal values stay apart.
        dot.style.top = `${20 + 60 * ((index * 0.618 + 0.5) % 1)}%`;
        return withTooltip(dot, () => [
          el("b", {}, formatValue(run[column], unit)),
          ` in round ${run.round}`,
        ]);
      });
      return {
        label: candidateLabel(candidate.candidate),
        marks: [dots, median != null && plot.mark("median", median)],
        remark: [
          median != null && el("b", {}, formatValue(median, unit)),
          el("small", {}, median != null && "median of ", countOf(own.length, "run")),
        ],
      };
    }),
  );
}

/** @param {Row[]} rows of `comparison` */
function intervalPlot(rows) {
  const ends = rows
    .flatMap((row) => [row.change_pct, row.ci_low_pct, row.ci_high_pct])
    .filter((end) => end != null);
  const plot = new Plot(
    smallest([-1, ...ends]),
    largest([1, ...ends]),
    (share) => `${share > 0 ? "+" : ""}${formatNumber(share)}%`,
  );
  return plot.draw(
    "intervals",
    rows.map((row) => ({
      label: [candidateLabel(row.candidate), el("small", {}, `against ${row.against}`)],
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
  const runs = tableRows("runs");
  /** @param {Row} gauge */
  const columnOf = ({ metric }) => (`metric.${metric}` in runs[0] ? `metric.${metric}` : metric);
  const gauges = detailRows("explanations").filter(
    (gauge) => gauge.set === "metric" && runs.some((run) => run[columnOf(gauge)] != null),
  );
  if (!gauges.length || !tableRows("candidates").length) return null;
  const holder = el("div");
  /** @param {number} index */
  function draw(index) {
    const changes = tableRows("comparison").filter(({ metric }) => metric === gauges[index].metric);
    fill(
      holder,
      el("h3", {}, "Each run, and the median"),
      distributionPlot(gauges[index], columnOf(gauges[index])),
      changes.length > 0 && [
        el("h3", {}, "The change, and its confidence interval"),
        intervalPlot(changes),
      ],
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
        gauges.map(({ title, metric }) => title || metric),
        draw,
      ),
    ),
    holder,
  );
}
