// Flops a second against flops a byte, under the roofs of the chosen row.
import { formatCeiling } from "./ceilings.js";
import { largest, smallest, tableRows } from "./data.js";
import { card, el, facts, fill, menu, note, svg } from "./dom.js";
import { formatNumber, formatShare } from "./format.js";
import { LogGraph } from "./loggraph.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

const ROOF_LEVELS = [
  { level: "memory", roof: "memory_roof", bytes: "bytes" },
  { level: "L3", roof: "l3_roof", bytes: "l3_bytes" },
  { level: "L2", roof: "l2_roof", bytes: "l2_bytes" },
];

/** @param {Row} row */
const rooflineName = (row) =>
  row.scope === "run" ? "The run" : row.scope === "region" ? `Region ${row.name}` : row.name;

/** @param {Row} row */
const levelsOf = (row) => ROOF_LEVELS.filter(({ roof }) => row[roof] > 0);

/** Wide enough for every row, so that the points stay where they are. @param {Row[]} rows */
function rooflineFrame(rows) {
  const intensities = rows.flatMap((row) => [
    row.intensity,
    ...levelsOf(row).flatMap(({ roof, bytes }) => [
      row.flops_roof / row[roof],
      row[bytes] > 0 ? row.flops / row[bytes] : row.intensity,
    ]),
  ]);
  const rates = rows.flatMap((row) => [row.gflops, row.flops_roof / 1e9]);
  const format = (/** @type {number} */ number) => String(Number(number.toPrecision(1)));
  return new LogGraph(
    {
      low: smallest(intensities) / 1.5,
      high: largest(intensities) * 2,
      base: 10,
      title: "Arithmetic intensity (flops for each byte of traffic)",
      format,
    },
    { low: smallest(rates) / 2, high: largest(rates) * 1.3, base: 10, title: "GFLOP/s", format },
    420,
  );
}

/** @param {LogGraph} graph @param {Row} row */
function roofMarks(graph, row) {
  const peak = row.flops_roof / 1e9;
  const [left, bottom] = [graph.across.powers[0], graph.up.powers[0]];
  const slopes = levelsOf(row).map(({ level, roof, bytes }, index) => {
    const rate = row[roof] / 1e9;
    const start = Math.max(left, bottom / rate);
    const [x1, y1] = [graph.x(start), graph.y(start * rate)];
    const [x2, y2] = [graph.x(peak / rate), graph.y(peak)];
    const turn = `translate(${x1} ${y1}) rotate(${(Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI})`;
    return svg(
      "g",
      { class: `roof line-${[1, 4, 2][index]}`, "data-roof": level },
      svg("line", { x1, y1, x2, y2 }),
      svg(
        "text",
        { transform: turn, x: 10 + 110 * (index % 2), y: index === 1 ? 15 : -6 },
        `${level} ${formatCeiling(row[roof], "B/s")}`,
      ),
      level !== "memory" &&
        row[bytes] > 0 &&
        withTooltip(
          svg("circle", { cx: graph.x(row.flops / row[bytes]), cy: graph.y(row.gflops), r: 4 }),
          () => `${formatNumber(row.flops / row[bytes])} flops for each byte of ${level} traffic`,
        ),
    );
  });
  const x1 = graph.x(row.flops_roof / largest(levelsOf(row).map(({ roof }) => row[roof])));
  const [x2, y] = [graph.box.right, graph.y(peak)];
  return [
    slopes,
    svg(
      "g",
      { class: "roof line-3", "data-roof": "flops" },
      svg("line", { x1, x2, y1: y, y2: y }),
      svg(
        "text",
        { x: x2, y: y - 6, "text-anchor": "end" },
        `peak ${formatCeiling(row.flops_roof, "flop/s")}`,
      ),
    ),
  ];
}

/** @param {LogGraph} graph @param {Row} row @param {boolean} isChosen @param {() => void} choose */
function rooflinePoint(graph, row, isChosen, choose) {
  const [x, y] = [graph.x(row.intensity), graph.y(row.gflops)];
  const size = 4 + 5 * Math.sqrt(Math.min(row.cpu_pct ?? 0, 100) / 100);
  const isRight = x > (graph.box.left + graph.box.right) / 2;
  return withTooltip(
    svg(
      "g",
      { class: "place", "data-scope": row.scope, "aria-current": isChosen, onclick: choose },
      row.scope === "function"
        ? svg("circle", { cx: x, cy: y, r: size })
        : svg("rect", { x: x - size, y: y - size, width: 2 * size, height: 2 * size }),
      isChosen &&
        svg(
          "text",
          {
            x: x + (isRight ? -1 : 1) * size,
            y: y + size + 14,
            "text-anchor": isRight ? "end" : "start",
          },
          rooflineName(row).slice(0, 48),
        ),
    ),
    () => [
      el("b", {}, rooflineName(row)),
      facts([
        ["CPU time", formatShare(row.cpu_pct)],
        ["Rate", formatCeiling(row.flops_per_s, "flop/s")],
        ["Intensity", `${formatNumber(row.intensity)} flop/B`],
        ["Nearest roof", row.ceiling && `${formatShare(row.ceiling_pct)} of ${row.ceiling}`],
        ["Bound", row.bound],
        ["Quality", row.quality],
      ]),
    ],
  );
}

export function rooflineCard() {
  const all = tableRows("roofline");
  const rows = all.filter(
    (row) => row.intensity > 0 && row.gflops > 0 && row.flops_roof > 0 && row.memory_roof > 0,
  );
  if (!rows.length) return null;
  const graph = rooflineFrame(rows);
  const [toolbar, holder] = [el("div", { class: "toolbar" }), el("div")];
  /** @param {number} chosen */
  const draw = (chosen) =>
    fill(
      holder,
      graph.draw(
        "Roofline",
        roofMarks(graph, rows[chosen]),
        rows.map((row, index) => rooflinePoint(graph, row, index === chosen, () => pick(index))),
      ),
    );
  /** @param {number} chosen */
  function pick(chosen) {
    fill(toolbar, menu("Roofs for", rows.map(rooflineName), draw, chosen));
    draw(chosen);
  }
  pick(
    Math.max(
      rows.findIndex((row) => row.scope === "function"),
      0,
    ),
  );
  return card(
    "Roofline",
    { "data-picture": "roofline" },
    toolbar,
    holder,
    note(
      "Circles are functions, and squares are regions and the run, by their traffic with memory. ",
      "The roofs are those of the chosen one's threads, precision and mix of reads and writes; ",
      "the rings show it by its traffic with each cache.",
      rows.length < all.length && " Rows that lack flops, bytes or roofs are only in the table.",
    ),
  );
}
