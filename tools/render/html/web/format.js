// Numbers as the text report spells them.

export const MISSING = "–";

/** @param {number} number @param {number} decimals */
const fixed = (number, decimals) =>
  number
    .toFixed(decimals)
    .replace(/^(-?)(\d+)/, (_, sign, whole) => sign + whole.replace(/\B(?=(\d{3})+$)/g, ","));

/** @param {number} number */
export function formatNumber(number) {
  const size = Math.abs(number);
  if (size >= 1e18 || (size < 1e-4 && size > 0)) return number.toExponential(2);
  if (size >= 1000 || Number.isInteger(number)) return fixed(number, 0);
  return fixed(number, size >= 100 ? 1 : size >= 1 ? 2 : 2 - Math.floor(Math.log10(size)));
}

const TIME_STEPS = { step: 1000, names: ["ns", "µs", "ms", "s"] };
const BYTE_STEPS = { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB"] };

/** In the unit that suits `size`; null for a unit without steps. @param {number} number @param {string | null} unit @param {number} size */
function inSteps(number, unit, size) {
  const isTime = unit === "s" || unit === "ns";
  if (!isTime && unit !== "B" && unit !== "B/s") return null;
  if (unit === "s" && size === 0) return null;
  const { step, names } = isTime ? TIME_STEPS : BYTE_STEPS;
  if (unit === "s") [number, size] = [number, size].map((s) => Number((s * 1e9).toPrecision(12)));
  let index = 0;
  for (; size >= step && index < names.length - 1; index++)
    [number, size] = [number / step, size / step];
  return `${formatNumber(number)} ${names[index]}${unit === "B/s" ? "/s" : ""}`;
}

/** One unit for all of these, as a column or an axis needs. @param {(number | null)[]} numbers @param {string | null} unit */
export function formatAlike(numbers, unit) {
  const sizes = numbers.map((number) => Math.abs(number ?? 0)).filter((size) => size > 0);
  sizes.sort((a, b) => a - b);
  // That of the median, but the largest gets at most seven digits before the point.
  const size = Math.max(sizes[sizes.length >> 1] ?? 0, (sizes.at(-1) ?? 0) / 1e4);
  return (/** @type {number | null | undefined} */ number) => formatValue(number, unit, size);
}

/** @param {number | null | undefined} number @param {string | null} unit @returns {string} */
export function formatValue(number, unit = "", size = Math.abs(number ?? 0)) {
  if (number == null || !Number.isFinite(number)) return MISSING;
  const stepped = inSteps(number, unit, size);
  if (stepped) return stepped;
  if (unit === "%")
    return `${number === 0 || Math.abs(number) >= 0.1 ? fixed(number, 1) : formatNumber(number)}%`;
  return unit ? `${formatNumber(number)} ${unit}` : formatNumber(number);
}

/** @param {number | null} seconds */
export const formatSeconds = (seconds) => formatValue(seconds, "s");

/** With as many digits as tell two times `step` apart. @param {number} time @param {number} step */
export const formatTime = (time, step) =>
  `${time.toFixed(Math.min(Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)), 6))} s`;

/** @param {number | null} share */
export const formatShare = (share) =>
  share == null || !Number.isFinite(share)
    ? MISSING
    : share > 0 && share < 0.05
      ? "<0.1%"
      : `${fixed(share, 1)}%`;

/** @param {number | null} share */
export const formatChange = (share) =>
  share == null
    ? MISSING
    : Math.abs(share) < 0.05
      ? "0.0%"
      : `${share > 0 ? "+" : ""}${fixed(share, 1)}%`;

/** Of a change. @param {import("./data.js").Row} row */
export function intervalText({ ci_low_pct: low, ci_high_pct: high }) {
  if (low === -100 && high == null) return "no interval";
  if (low == null) return high == null ? "no interval" : `${formatChange(high)} or less`;
  return high == null
    ? `${formatChange(low)} or more`
    : `${formatChange(low)} to ${formatChange(high)}`;
}

/** @param {number} count @param {string} noun */
export const countOf = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Where they are longer than `room`, without what all of them start with. @param {string[]} texts @param {number} room */
export function differingParts(texts, room) {
  const [first] = texts;
  let shared = 0;
  while (shared < first?.length && texts.every((text) => text[shared] === first[shared])) shared++;
  if (new Set(texts).size < 2 || texts.every((text) => text.length <= room)) return texts;
  const word = first.slice(0, shared).search(/[^ /.[>]*$/);
  const cut = shared - word < room / 2 ? word : shared - 2;
  return cut > 1 ? texts.map((text) => `…${text.slice(cut)}`) : texts;
}

/** Round numbers between the two, about `count` of them. @param {number} low @param {number} high @param {number} count */
export function roundTicks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  if (!(rough > 0)) return { step: 1, ticks: [low] };
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step + 0);
  return { step, ticks };
}
