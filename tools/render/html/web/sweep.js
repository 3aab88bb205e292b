// A metric against a parameter of -L or -P.
import { groupBy, largest, smallest, tableRows } from "./data.js";
import { card, el, fill, menu, note, svg } from "./dom.js";
import { formatNumber, formatValue, roundTicks } from "./format.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

const SWEEP = { width: 900, height: 300, left: 90, right: 30, top: 14, bottom: 44, colours: 6 };

/** Each value's place from 0 to 1: numbers by size, or by logarithm if they grow in factors.
 * @param {string[]} values */
function sweepPlaces(values) {
  const numbers = values.map((value) => (value.trim() === "" ? NaN : Number(value)));
  const areNumbers = numbers.every(Number.isFinite);
  const isLog =
    areNumbers &&
    smallest(numbers) > 0 &&
    largest(numbers) / smallest(numbers) >= 4 * numbers.length;
  const keys = numbers.map((number, index) =>
    isLog ? Math.log(number) : areNumbers ? number : index,
  );
  const [low, span] = [smallest(keys), largest(keys) - smallest(keys)];
  return {
    areNumbers,
    isLog,
    places: new Map(values.map((value, index) => [value, span ? (keys[index] - low) / span : 0.5])),
  };
}

/** A line for each command and each combination of the other parameters.
 * @param {string} parameter @param {Row[]} medians of one metric */
function sweepLines(parameter, medians) {
  const settings = groupBy(tableRows("parameters"), (row) => row.candidate);
  const several = new Set(tableRows("parameters").map((row) => row.argument)).size > 1;
  const points = medians.flatMap((median) => {
    const own = settings.get(median.candidate) ?? [];
    const chosen = own.find((row) => row.parameter === parameter);
    const others = own
      .filter((row) => row !== chosen)
      .map((row) => `${row.parameter}=${row.value}`);
    if (!chosen) return [];
    return {
      median,
      value: chosen.value,
      line: [...(several ? [`command ${chosen.argument}`] : []), ...others].join(" "),
    };
  });
  return groupBy(points, (point) => point.line);
}

/** @param {string} parameter @param {Row[]} medians */
function sweepChart(parameter, medians) {
  const { width, height, left, right, top, bottom, colours } = SWEEP;
  const lines = [...sweepLines(parameter, medians)];
  const { areNumbers, isLog, places } = sweepPlaces([
    ...new Set(
      tableRows("parameters")
        .filter((row) => row.parameter === parameter)
        .map((row) => row.value),
    ),
  ]);
  const { metric, unit } = medians[0];
  const low = Math.min(0, smallest(medians.map((row) => row.least)));
  const high = largest(medians.map((row) => row.most)) * 1.05 || 1;
  const x = (/** @type {string} */ value) =>
    left + 20 + (places.get(value) ?? 0) * (width - left - right - 40);
  const y = (/** @type {number} */ value) =>
    top + ((high - value) / (high - low)) * (height - top - bottom);
  const standings = new Map(
    tableRows("ranking")
      .filter((row) => row.metric === metric)
      .map((row) => [row.candidate, row.standing]),
  );
  let labelledUpTo = -Infinity;
  const labels = [...places.keys()]
    .sort((a, b) => x(a) - x(b))
    .filter((value) => {
      const half = 4 * value.length + 6;
      const fits = x(value) - half > labelledUpTo;
      if (fits) labelledUpTo = x(value) + half;
      return fits;
    });
  /** @param {{median: Row, value: string}} point */
  const pointMark = ({ median, value }) =>
    withTooltip(
      svg(
        "g",
        { class: "point", "data-standing": standings.get(median.candidate) ?? "" },
        svg("line", { x1: x(value), x2: x(value), y1: y(median.least), y2: y(median.most) }),
        svg("circle", { cx: x(value), cy: y(median.median), r: 5 }),
      ),
      () => [
        el("b", {}, formatValue(median.median, unit)),
        ` for ${median.candidate}, in ${formatNumber(median.runs)} runs`,
      ],
    );
  return [
    svg(
      "svg",
      {
        viewBox: `0 0 ${width} ${height}`,
        role: "img",
        "aria-label": `${metric} against ${parameter}`,
      },
      roundTicks(low, high, 5).ticks.map((tick) => [
        svg("line", { class: "rule", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, formatValue(tick, unit)),
      ]),
      labels.map((value) =>
        svg(
          "text",
          { class: "value", x: x(value), y: height - bottom + 18, "text-anchor": "middle" },
          value,
        ),
      ),
      svg(
        "text",
        { x: (left + width - right) / 2, y: height - 4, "text-anchor": "middle" },
        isLog ? `${parameter} (logarithmic)` : parameter,
      ),
      lines.map(([, points], index) =>
        svg(
          "g",
          { class: `line-${index % colours}` },
          areNumbers &&
            svg("polyline", {
              points: [...points]
                .sort((a, b) => x(a.value) - x(b.value))
                .map((point) => `${x(point.value)},${y(point.median.median)}`)
                .join(" "),
            }),
          points.map(pointMark),
        ),
      ),
    ),
    lines.length > 1 &&
      el(
        "p",
        { class: "sweep-key" },
        lines.map(([name], index) => el("span", { class: `line-${index % colours}` }, name)),
      ),
    note(
      "Each point is a median, and its bar spans the runs.",
      standings.size > 0 && " Filled points are tied for best.",
    ),
  ];
}

export function sweepCard() {
  const parameters = [...groupBy(tableRows("parameters"), (row) => row.parameter).keys()];
  const metrics = [
    ...groupBy(
      tableRows("medians").filter((row) => row.median != null),
      (row) => row.metric,
    ).values(),
  ];
  if (!parameters.length || !metrics.length) return null;
  const ranked = tableRows("ranking")[0]?.metric;
  const chosen = {
    parameter: 0,
    metric: Math.max(
      metrics.findIndex(([row]) => row.metric === ranked),
      0,
    ),
  };
  const holder = el("div");
  /** @param {Partial<typeof chosen>} change */
  function draw(change) {
    Object.assign(chosen, change);
    fill(holder, sweepChart(parameters[chosen.parameter], metrics[chosen.metric]));
  }
  draw({});
  return card(
    "Sweep",
    { class: "card sweep" },
    el(
      "div",
      { class: "toolbar" },
      menu(
        "Metric",
        metrics.map(([row]) => row.title),
        (metric) => draw({ metric }),
        chosen.metric,
      ),
      parameters.length > 1 && menu("Against", parameters, (parameter) => draw({ parameter })),
    ),
    holder,
  );
}
