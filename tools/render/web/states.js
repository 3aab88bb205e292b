// The states of a thread, and how each is painted: a colour and a texture.
import { tableRows } from "./data.js";
import { el } from "./dom.js";

/**
 * @typedef {object} Band One state, or several shown as one.
 * @property {string} name
 * @property {string} meaning
 * @property {string[]} states
 * @property {string} colour A custom property of the style sheet.
 * @property {string} texture
 * @property {string | null} [unavailable] Why it was not measured.
 */

/** From the bottom of a chart to its top. */
const STATE_TEXTURES = {
  USR: "plain",
  SYS: "rows",
  TRP: "grid",
  LAT: "rising",
  TFL: "columns",
  DFL: "checks",
  KFL: "falling",
  LCK: "crosses",
  STP: "dashes",
  SLP: "dots",
};

export const STATE_NAMES = Object.keys(STATE_TEXTURES);

/** Whether a pixel of a six by six tile has ink. @type {Record<string, (x: number, y: number) => boolean>} */
const TEXTURES = {
  plain: () => false,
  rows: (_, y) => y % 3 === 0,
  columns: (x) => x % 3 === 0,
  grid: (x, y) => x === 0 || y === 0,
  rising: (x, y) => x + y === 5,
  falling: (x, y) => x === y,
  crosses: (x, y) => x === y || x + y === 6,
  checks: (x, y) => x < 3 === y < 3,
  dashes: (x, y) => y === 2 && x < 3,
  dots: (x, y) => x === 2 && y === 2,
};

/** @returns {Band[]} */
export function tenBands() {
  return Object.entries(STATE_TEXTURES).map(([name, texture]) => {
    const row = tableRows("states").find(({ state }) => state === name);
    const unavailable = row?.quality === "unavailable" ? row.reason : null;
    return {
      name,
      meaning: row?.meaning ?? "",
      states: [name],
      colour: `--${name.toLowerCase()}`,
      texture,
      unavailable,
    };
  });
}

/** As in the columns of the `threads` table. @returns {Band[]} */
export function fourBands() {
  const { unavailable } = tenBands().find(({ name }) => name === "LCK") ?? {};
  return [
    {
      name: "Running",
      meaning: "on a CPU",
      states: ["USR", "SYS", "TRP"],
      colour: "--usr",
      texture: "plain",
    },
    { name: "Waiting", meaning: "for a CPU", states: ["LAT"], colour: "--lat", texture: "rising" },
    {
      name: "Blocked",
      meaning: "on a lock or a fault",
      states: ["TFL", "DFL", "KFL", "LCK"],
      colour: "--lck",
      texture: "crosses",
      unavailable,
    },
    {
      name: "Sleeping",
      meaning: "or waiting for I/O",
      states: ["SLP", "STP"],
      colour: "--slp",
      texture: "dots",
    },
  ];
}

/** @type {Map<string, string>} */
const resolvedColours = new Map();
/** @type {Map<string, HTMLCanvasElement>} */
const tiles = new Map();

export function forgetColours() {
  resolvedColours.clear();
  tiles.clear();
}

/** A canvas cannot use the style sheet's colours by name. @param {string} property */
export function colourOf(property) {
  if (!resolvedColours.has(property)) {
    const probe = document.body.appendChild(el("span", { style: { color: `var(${property})` } }));
    resolvedColours.set(property, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolvedColours.get(property) ?? "";
}

/** @param {{colour: string, texture: string}} paint */
export function tileOf({ colour, texture }) {
  const known = tiles.get(colour + texture);
  if (known) return known;
  const tile = el("canvas", { width: 6, height: 6 });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = colourOf(colour);
  pen.fillRect(0, 0, 6, 6);
  pen.fillStyle = colourOf("--texture");
  for (let i = 0; i < 36; i++)
    if (TEXTURES[texture](i % 6, Math.floor(i / 6))) pen.fillRect(i % 6, Math.floor(i / 6), 1, 1);
  tiles.set(colour + texture, tile);
  return tile;
}

/** @param {CanvasRenderingContext2D} pen @param {{colour: string, texture: string}} paint */
export function usePaint(pen, paint) {
  pen.fillStyle = pen.createPattern(tileOf(paint), "repeat") ?? "";
}

/** @param {{colour: string, texture: string}} paint */
export function swatch(paint) {
  const canvas = el("canvas", { class: "swatch", width: 14, height: 14, "aria-hidden": true });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  usePaint(pen, paint);
  pen.fillRect(0, 0, 14, 14);
  return canvas;
}
