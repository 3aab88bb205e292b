// What is shown is in the address, so that links, bookmarks and the back button work.
import { findTable } from "./data.js";
import { el, note } from "./dom.js";

/** The selection stays, unless `only` is given. @param {Record<string, string | number | null | undefined>} route */
export function hrefOf(route) {
  const known = Object.entries({ only: currentRoute().only, ...route }).filter(
    ([, value]) => value != null,
  );
  return `#${new URLSearchParams(known.map(([key, value]) => [key, String(value)]))}`;
}

export function currentRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * A function's name, or another text, which opens it. Names in brackets stand for no function.
 * @param {string | null} name
 * @param {{module?: string | null, line?: number | null, basis?: string | null}} where
 */
export function functionLink(name, { module, line, basis } = {}, text = name) {
  if (!name || name.startsWith("[")) return text;
  const href = hrefOf({ view: "function", function: name, module, line, basis });
  return el("a", { class: text === name ? "function" : null, href }, text);
}

/** What to count in a function that is opened from this table. @param {string} table */
export function basisFor(table) {
  if (table === "wait_sites") return "wait";
  if (table === "cpu_sites") return "total";
  return table === "accesses" || table === "cachelines" ? "sharing" : null;
}

/** A table's notes. Where one tells the terminal's users of --view, the page links to those tables. @param {{notes: string[], isWhole?: boolean} | undefined} table */
export function notesOf(table) {
  /** @param {string} name @param {number} index */
  const link = (name, index) => [
    index > 0 && ", ",
    el("a", { href: hrefOf({ table: name }) }, findTable(name)?.title ?? name),
  ];
  return [
    table?.isWhole && note(el("b", {}, "This is of all threads;"), " it cannot be narrowed."),
    table?.notes.map((text) =>
      note(
        text
          .split(/--view (\w+(?:,\w+)*)/)
          .map((piece, index) => (index % 2 ? piece.split(",").map(link) : piece)),
      ),
    ),
  ];
}
