// Each metric over time, with a line for each CPU or thread.
import { groupBy, largest, smallest, sumOf } from "./data.js";
import { el, facts, note, svg } from "./dom.js";
import { countOf, formatTime, roundTicks } from "./format.js";
import { Graph, LINE_COLOURS, graphKey } from "./graph.js";
import { markedValue, metricKey, metricTitle } from "./metrics.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

/** @param {Row} row */
const lineName = (row) =>
  row.scope === "total" ? "All" : `${row.scope} ${row.id} ${row.name ?? ""}`.trim();

/**
 * A value holds for its whole interval. One that was not measured leaves a gap.
 * @param {Graph} graph @param {number[]} edges of the intervals @param {Row[]} rows of one line
 */
function stepPath(graph, edges, rows) {
  const values = new Map(rows.map((row) => [row.time_s, row.value]));
  const x = (/** @type {number} */ i) => graph.x(edges[i] / edges[edges.length - 1]).toFixed(1);
  return edges
    .map((edge, i) => {
      if (!i || values.get(edge) == null) return "";
      const y = graph.y(values.get(edge)).toFixed(1);
      return `${values.get(edges[i - 1]) == null ? `M${x(i - 1)} ${y}` : `V${y}`}H${x(i)}`;
    })
    .join("");
}

/** @param {Row[]} rows of one metric @param {number[]} edges @param {string[]} named The lines that have a colour. */
function metricGraph(rows, edges, named) {
  const values = rows.map((row) => row.value).filter((value) => value != null);
  const [low, high, { unit }] = [smallest(values), largest(values), rows[0]];
  const isCount = !unit && values.every(Number.isInteger);
  const graph = new Graph({ width: 400, height: 150, low, high, unit, isCount });
  const end = edges[edges.length - 1];
  const { step, ticks } = roundTicks(0, end, 5);
  const picture = graph.draw(
    `${metricTitle(rows[0])} over time`,
    ticks.map((time) => ({ x: graph.x(time / end), text: formatTime(time, step) })),
    [...groupBy(rows, lineName)]
      .sort(([a], [b]) => Number(named.includes(a)) - Number(named.includes(b)))
      .map(([name, own]) =>
        svg("path", {
          class: named.includes(name) ? `line-${named.indexOf(name)}` : "unnamed",
          d: stepPath(graph, edges, own),
        }),
      ),
  );
  picture.onpointermove = (event) => {
    const { left, width } = picture.getBoundingClientRect();
    const x = ((event.clientX - left) / width) * graph.width;
    const time = (end * (x - graph.x(0))) / (graph.x(1) - graph.x(0));
    const i = edges.findIndex((edge) => edge >= time);
    if (i < 1) return hideTooltip();
    const then = rows.filter((row) => row.time_s === edges[i]).sort((a, b) => b.value - a.value);
    showTooltip(event, [
      el("b", {}, `${formatTime(edges[i - 1], 1e-3)} to ${formatTime(edges[i], 1e-3)}`),
      facts(then.slice(0, 12).map((row) => [lineName(row), markedValue(row)])),
    ]);
  };
  picture.onpointerleave = hideTooltip;
  return el("figure", {}, el("figcaption", {}, metricTitle(rows[0])), picture);
}

/** @param {Row[]} rows of `intervals`, of one set and scope */
export function intervalGraphs(rows) {
  const edges = [0, ...new Set(rows.map((row) => row.time_s))].sort((a, b) => a - b);
  const metrics = [...groupBy(rows, metricKey).values()].filter((same) =>
    same.some((row) => row.value != null),
  );
  if (!metrics.length || edges.length < 3) return null;
  const lines = [...groupBy(metrics[0], lineName)];
  const weightOf = (/** @type {Row[]} */ own) => sumOf(own.map((row) => row.value));
  if (lines.length > LINE_COLOURS) lines.sort(([, a], [, b]) => weightOf(b) - weightOf(a));
  const named = lines.slice(0, LINE_COLOURS).map(([name]) => name);
  return [
    graphKey(named),
    el(
      "div",
      { class: "graphs" },
      metrics.map((same) => metricGraph(same, edges, named)),
    ),
    edges[edges.length - 1] - edges[edges.length - 2] < 0.9 * edges[1] &&
      note("The last interval is shorter than the others, so its counts and times are lower."),
    lines.length > named.length &&
      note(
        `Those with the most ${metricTitle(metrics[0][0])} have a colour, and the ${countOf(lines.length - named.length, "other")} a thin line.`,
      ),
  ];
}
