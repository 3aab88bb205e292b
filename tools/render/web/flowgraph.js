// Basic blocks in the order of their addresses. Jumps ahead pass on the right, and loops on the left.
import { largest } from "./data.js";
import { svg } from "./dom.js";
import { countOf, formatShare } from "./format.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {{from: number, to: number, lane: number}} Jump */

const BLOCK = { width: 148, height: 38, pitch: 56 };

/** Gives each jump the innermost lane that is free for its length, short ones first. @param {Jump[]} jumps */
function assignLanes(jumps) {
  /** @type {Set<number>[]} */
  const taken = [];
  for (const jump of jumps.sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))) {
    const passed = Array.from(
      { length: Math.abs(jump.to - jump.from) + 1 },
      (_, i) => Math.min(jump.from, jump.to) + i,
    );
    while (passed.some((block) => taken[jump.lane]?.has(block))) jump.lane++;
    for (const block of passed) (taken[jump.lane] ??= new Set()).add(block);
  }
  return taken.length;
}

/** @param {string} path @param {number} from @param {number} to @param {string} kind */
const edge = (path, from, to, kind) =>
  svg("path", {
    d: path,
    class: `edge ${kind}`,
    "data-from": from,
    "data-to": to,
    "marker-end": "url(#arrow)",
  });

/** @param {Row} block @param {(block: number) => void} choose */
function blockNode(block, choose) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) =>
    event.key === "Enter" && choose(block.block);
  return svg(
    "g",
    {
      class: "block",
      "data-block": block.block,
      role: "button",
      tabindex: block.count ? 0 : -1,
      transform: `translate(0 ${block.block * BLOCK.pitch})`,
      style: { "--heat": Math.sqrt(block.share_pct / 100) },
      onclick: () => choose(block.block),
      onkeydown,
    },
    svg("rect", { width: BLOCK.width, height: BLOCK.height, rx: 4 }),
    svg("text", { x: 8, y: 16 }, `Block ${block.block}`),
    svg(
      "text",
      { x: BLOCK.width - 8, y: 16, class: "amount" },
      block.share_pct > 0 && formatShare(block.share_pct),
    ),
    svg("text", { x: 8, y: 30, class: "small" }, countOf(block.instructions, "instruction")),
  );
}

/** @param {Row[]} blocks @param {(block: number) => void} choose */
export function flowGraph(blocks, choose) {
  const jumps = blocks
    .filter((block) => block.jumps_to != null)
    .map((block) => ({ from: block.block, to: block.jumps_to, lane: 0 }));
  const lanes = [
    assignLanes(jumps.filter(({ from, to }) => to <= from)),
    assignLanes(jumps.filter(({ from, to }) => to > from)),
  ];
  const gap = Math.min(9, 60 / Math.max(largest(lanes), 1));
  const [left, right] = lanes.map((count) => 20 + count * gap);
  const jumpEdges = jumps.map(({ from, to, lane }) => {
    const [side, sign] = to > from ? [BLOCK.width, 1] : [0, -1];
    const path = `M${side} ${from * BLOCK.pitch + 29} h${sign * (14 + lane * gap)} V${to * BLOCK.pitch + 10} H${side + sign}`;
    return edge(path, from, to, "jump");
  });
  const fallEdges = blocks
    .filter((block) => block.falls_to != null)
    .map(({ block }) =>
      edge(
        `M${BLOCK.width / 2} ${block * BLOCK.pitch + BLOCK.height} V${(block + 1) * BLOCK.pitch - 1}`,
        block,
        block + 1,
        "fall",
      ),
    );
  const [width, height] = [left + BLOCK.width + right, blocks.length * BLOCK.pitch];
  return svg(
    "svg",
    { class: "flow", width, height, viewBox: `${-left} -8 ${width} ${height}` },
    svg(
      "marker",
      {
        id: "arrow",
        viewBox: "0 0 8 8",
        refX: 7,
        refY: 4,
        markerWidth: 8,
        markerHeight: 8,
        markerUnits: "userSpaceOnUse",
        orient: "auto",
      },
      svg("path", { d: "M0 0 L8 4 L0 8 z" }),
    ),
    jumpEdges,
    fallEdges,
    blocks.map((block) => blockNode(block, choose)),
  );
}
