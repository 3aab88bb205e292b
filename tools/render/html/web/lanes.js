// What lies along the time axis: a thread, its regions, a file.
import { colourOf, swatch, usePaint } from "./colours.js";
import { largest, sumOf } from "./data.js";
import { el, facts } from "./dom.js";
import { formatNumber, formatSeconds, formatShare, formatValue } from "./format.js";
import { presence, secondsIn } from "./lives.js";
import { paintStack } from "./paint.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./lives.js").Period} Period */
/** @typedef {import("./states.js").Band} Band */
/**
 * @typedef {object} Track
 * @property {(surface: import("./paint.js").Surface, period: Period) => void} paint
 * @property {(pixel: Period) => import("./dom.js").Child} [describe]
 */

export const REGION_HEIGHT = 16;
const FILE_PAINTS = [
  { colour: "--lck", texture: "crosses" },
  { colour: "--accent", texture: "plain" },
];

/** @param {Band[]} bands @param {number[]} amounts @param {(amount: number) => string} [format] */
export function sharesTable(bands, amounts, format) {
  const whole = sumOf(amounts);
  return el(
    "table",
    { class: "shares" },
    bands.map((band, i) =>
      el(
        "tr",
        { class: amounts[i] > 0 ? null : "zero" },
        el("th", {}, swatch(band), band.name),
        band.unavailable
          ? el("td", { colspan: 2 }, "unavailable")
          : [
              format && el("td", {}, format(amounts[i])),
              el("td", {}, formatShare((100 * amounts[i]) / whole)),
            ],
      ),
    ),
  );
}

/** @param {Float32Array[]} levels */
const peakOf = (levels) =>
  largest([...levels[0]].map((_, x) => sumOf(levels.map((level) => level[x]))));

/** A thread's whole life as one bar. @param {import("./lives.js").Life} life @param {() => Band[]} bands @returns {Track} */
export function lifeTrack(life, bands) {
  return {
    paint({ pen, width, height }) {
      const seconds = secondsIn(life, bands());
      let left = 0;
      bands().forEach((band, i) => {
        const length = (width * seconds[i]) / sumOf(seconds);
        usePaint(pen, band);
        pen.fillRect(left, 0, length, height);
        left += length;
      });
    },
  };
}

/**
 * One thread, or with `scale` many; that is told the number which reaches the top.
 * @param {import("./lives.js").Lives} lives @param {() => import("./lives.js").Life[]} chosen
 * @param {() => Band[]} bands @param {(full: number) => void} [scale] @returns {Track}
 */
export function stateTrack(lives, chosen, bands, scale) {
  return {
    paint(surface, period) {
      const levels = lives.levels(chosen(), bands(), period, surface.width);
      const full = scale ? Math.max(Math.ceil(peakOf(levels) - 0.01), 1) : 1;
      scale?.(full);
      paintStack(surface, levels, bands(), full);
    },
    describe(pixel) {
      const amounts = lives.levels(chosen(), bands(), pixel, 1).map(([level]) => level);
      if (sumOf(amounts) === 0)
        return el("div", {}, scale ? `No thread is ${presence()}.` : `Not ${presence()}.`);
      const resource = !scale && lives.momentOf(chosen()[0], (pixel.from + pixel.to) / 2)?.resource;
      return [
        sharesTable(bands(), amounts, scale && ((threads) => `${threads.toFixed(1)} threads`)),
        resource && el("div", {}, `Waiting for: ${resource}`),
      ];
    },
  };
}

/** @param {Row[]} rows @param {Period} period */
export const during = (rows, { from, to }) =>
  rows.filter((row) => row.start_s < to && row.start_s + row.length_s > from);

/** @param {Row} row @param {Period} period @param {number} width */
export function pixelsOf(row, { from, to }, width) {
  const scale = width / (to - from);
  const left = Math.max((row.start_s - from) * scale, 0);
  return [left, Math.max(Math.min((row.start_s + row.length_s - from) * scale, width) - left, 1)];
}

/** @param {Row[]} spans of one thread @returns {Track} */
export function regionTrack(spans) {
  return {
    paint({ pen, width }, period) {
      for (const span of during(spans, period)) {
        const [left, length] = pixelsOf(span, period, width);
        pen.fillStyle = colourOf(`--region-${span.region % 4}`);
        pen.fillRect(
          left,
          span.depth * REGION_HEIGHT,
          length > 3 ? length - 1 : length,
          REGION_HEIGHT - 1,
        );
        if (length < 16 || pen.measureText(span.name).width + 8 > length) continue;
        pen.fillStyle = colourOf("--text");
        pen.fillText(span.name, left + 4, (span.depth + 0.5) * REGION_HEIGHT);
      }
    },
    describe(pixel) {
      const open = during(spans, pixel)
        .sort((a, b) => a.depth - b.depth)
        .slice(0, 12);
      if (!open.length) return el("div", {}, "In no region.");
      return facts(
        open.map((span) => [
          span.path,
          span.calls > 1
            ? `${formatNumber(span.calls)} short calls in ${formatSeconds(span.length_s)}`
            : formatSeconds(span.length_s) + (span.unfinished ? ", never ended" : ""),
        ]),
      );
    },
  };
}

/** Waits fill the upper half, and requests the lower. @param {Row[]} slices of one file @returns {Track} */
export function fileTrack(slices) {
  return {
    paint({ pen, width, height }, period) {
      FILE_PAINTS.forEach((paint, half) => {
        usePaint(pen, paint);
        for (const slice of during(slices, period)) {
          const [left, length] = pixelsOf(slice, period, width);
          if (half ? slice.requests !== 0 : slice.wait_s)
            pen.fillRect(Math.floor(left), (half * height) / 2, Math.ceil(length), height / 2);
        }
      });
    },
    describe(pixel) {
      const near = during(slices, {
        from: 3 * pixel.from - 2 * pixel.to,
        to: 3 * pixel.to - 2 * pixel.from,
      });
      return near.length ? fileFacts(near) : el("div", {}, "No use was seen.");
    },
  };
}

/** @param {Row[]} slices */
export function fileFacts(slices) {
  /** @param {string} column @param {string} unit */
  function total(column, unit) {
    const sum = sumOf(slices.map((slice) => slice[column]));
    return sum > 0 ? formatValue(sum, unit) : null;
  }
  return facts([
    ["Waited for", total("wait_s", "s")],
    ["Requests", total("requests", "")],
    ["Read", total("read_bytes", "B")],
    ["Written", total("write_bytes", "B")],
  ]);
}

export const fileLegend = () =>
  el(
    "ul",
    { class: "legend" },
    ["waited for", "read or written"].map((text, i) => el("li", {}, swatch(FILE_PAINTS[i]), text)),
  );
