// A metric against a parameter of -L or -P.
import { groupBy, largest, smallest, tableRows } from "./data.js";
import { card, el, fill, menu, note, svg } from "./dom.js";
import { formatNumber, formatValue } from "./format.js";
import { Graph, LINE_COLOURS, graphKey } from "./graph.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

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
  const lines = [...sweepLines(parameter, medians)];
  const { areNumbers, isLog, places } = sweepPlaces([
    ...new Set(
      tableRows("parameters")
        .filter((row) => row.parameter === parameter)
        .map((row) => row.value),
    ),
  ]);
  const { metric, unit } = medians[0];
  const low = smallest(medians.map((row) => row.least));
  const high = largest(medians.map((row) => row.most));
  const graph = new Graph({ width: 800, height: 270, low, high, unit });
  const x = (/** @type {string} */ value) => graph.x(0.03 + 0.94 * (places.get(value) ?? 0));
  const y = (/** @type {number} */ value) => graph.y(value);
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
    graph.draw(
      `${metric} against ${parameter}`,
      labels.map((value) => ({ x: x(value), text: value })),
      lines.map(([, points], index) =>
        svg(
          "g",
          { class: `line-${index % LINE_COLOURS}` },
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
    graphKey(lines.map(([name]) => name)),
    note(
      `Across is ${parameter}${isLog ? ", on a logarithmic scale" : ""}. `,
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
