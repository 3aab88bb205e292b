// What went wrong over time: when threads stalled, and how memory grew.
import { groupBy, largest, report, rowsOf, smallest, tableRows } from "./data.js";
import { card, el, facts, note, svg } from "./dom.js";
import { countOf, formatSeconds, formatTime, formatValue, roundTicks } from "./format.js";
import { Graph, LINE_COLOURS, graphKey } from "./graph.js";
import { tableContent } from "./table.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Table} Table */

/** A graph along the run's time. @param {number} high @param {string} unit @param {number} from @param {number} to */
function timeGraph(high, unit, from, to) {
  const graph = new Graph({ width: 900, height: 200, low: 0, high, unit });
  const x = (/** @type {number} */ time) => graph.x((time - from) / (to - from || 1));
  const { step, ticks } = roundTicks(from, to, 8);
  return { graph, x, labels: ticks.map((time) => ({ x: x(time), text: formatTime(time, step) })) };
}

/** @param {Row} stall */
const stallFacts = (stall) => [
  el("b", {}, `${formatSeconds(stall.stall_s)} at ${formatTime(stall.start_s, 1e-3)}`),
  facts([
    ["Thread", `${stall.name} (${stall.tid})`],
    ["State", stall.state],
    ["Waited for", stall.resource],
    ["Stack", stall.stack],
  ]),
];

/** A bar for each stall, as high as it was long. @param {Table} table @param {import("./grid.js").GridOptions} options */
export function stallsCard(table, options) {
  const MOST_BARS = 500;
  const stalls = rowsOf(table)
    .filter((stall) => stall.stall_s != null)
    .slice(0, MOST_BARS);
  const ends = stalls.map((stall) => stall.start_s + stall.stall_s);
  const to = largest([report.task?.elapsed_s ?? 0, ...ends]);
  const { graph, x, labels } = timeGraph(largest(stalls.map((it) => it.stall_s)), "s", 0, to);
  const causeOf = (/** @type {Row} */ stall) => stall.function ?? stall.state;
  const causes = [...new Set(stalls.map(causeOf))];
  if (causes.length > LINE_COLOURS) causes.splice(LINE_COLOURS - 1, Infinity, "others");
  const bars = stalls.map((stall, index) =>
    svg("rect", {
      class: `stall line-${causes.includes(causeOf(stall)) ? causes.indexOf(causeOf(stall)) : LINE_COLOURS - 1}`,
      fill: "currentcolor",
      x: x(stall.start_s),
      width: Math.max(x(ends[index]) - x(stall.start_s), 3),
      y: graph.y(stall.stall_s),
      height: graph.y(0) - graph.y(stall.stall_s),
      onpointermove: (/** @type {PointerEvent} */ event) => showTooltip(event, stallFacts(stall)),
      onpointerleave: hideTooltip,
    }),
  );
  return card(
    table.title,
    { "data-table": table.name },
    stalls.length > 0 && [
      graphKey(causes),
      graph.draw("Stalls over time", labels, bars),
      note(
        "Each bar is a time in which a thread answered no requests. It is as high as that was long.",
      ),
    ],
    tableContent(table, options),
  );
}

/** @param {Row[][]} lines of `memory_history`, each of one process */
function memoryGraph(lines) {
  const points = lines.flat();
  const times = points.map((point) => point.time_s);
  const [from, to] = [smallest(times), largest(times)];
  const { graph, x, labels } = timeGraph(largest(points.map((it) => it.anonymous)), "B", from, to);
  const picture = graph.draw(
    "Anonymous memory over time",
    labels,
    lines.map((line, index) =>
      svg("polyline", {
        class: `line-${index}`,
        points: line
          .map((it) => `${x(it.time_s).toFixed(1)},${graph.y(it.anonymous).toFixed(1)}`)
          .join(" "),
      }),
    ),
  );
  picture.onpointermove = (event) => {
    const { left, width } = picture.getBoundingClientRect();
    const share = (((event.clientX - left) / width) * graph.width - x(from)) / (x(to) - x(from));
    const time = from + share * (to - from);
    const then = lines
      .filter((line) => line[0].time_s <= time && time <= line[line.length - 1].time_s)
      .map((line) => line.reduce((last, point) => (point.time_s <= time ? point : last)));
    if (!then.length) return hideTooltip();
    showTooltip(event, [
      el("b", {}, formatTime(time, 1e-2)),
      facts(then.map((point) => [processName(point), formatValue(point.anonymous, "B")])),
    ]);
  };
  picture.onpointerleave = hideTooltip;
  return picture;
}

/** @param {Row} row */
const processName = (row) => `${row.name} (${row.pid})`;

/** @param {Table} table @param {import("./grid.js").GridOptions} options */
export function memoryCard(table, options) {
  const lines = [...groupBy(tableRows("memory_history"), processName).values()].slice(
    0,
    LINE_COLOURS,
  );
  const others = rowsOf(table).length - lines.length;
  return card(
    table.title,
    { "data-table": table.name },
    lines.length > 0 && [
      graphKey(lines.map(([first]) => processName(first))),
      memoryGraph(lines),
      note(
        "Each line is a process's anonymous memory: its heap and stacks.",
        others > 0 && ` The table has ${countOf(others, "other")} too.`,
      ),
    ],
    tableContent(table, options),
  );
}
