// Elements and controls. Strings only ever become text nodes.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{[index: number]: Child, length: number}} Children */
/** @typedef {Record<string, any>} Attributes `style` is an object, and `onX` a listener. */

/** @param {Child[]} children @returns {(Node | string)[]} */
function nodesOf(children) {
  return /** @type {any[]} */ (children)
    .flat(Infinity)
    .filter((child) => child !== false && child != null);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const node of nodesOf(children)) parent.append(node);
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element @param {Attributes} attributes @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || (value === false && !name.startsWith("aria-"))) continue;
    if (name === "style")
      for (const property in value) element.style.setProperty(property, value[property]);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export const el = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Child} label @param {(event: MouseEvent) => void} onclick @param {Attributes} attributes */
export const button = (label, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, label);

/** @param {Child[]} children */
export const note = (...children) => el("p", { class: "note" }, children);

/** @param {Child} title @param {Attributes} attributes @param {Child[]} children */
export const card = (title, attributes, ...children) =>
  el("section", { class: "card", tabindex: -1, ...attributes }, el("h2", {}, title), children);

/** @param {[string, Child, string?][]} pairs Those without a value are left out. A third item explains the term. */
export const facts = (pairs) =>
  el(
    "dl",
    { class: "facts" },
    pairs
      .filter(([, value]) => value != null && value !== "")
      .map(([term, value, title]) => [el("dt", { title }, term), el("dd", {}, value)]),
  );

/** @param {string} kind @param {Child} text */
export const badge = (kind, text = kind) => el("span", { class: "badge", "data-kind": kind }, text);

let choiceCount = 0;

/**
 * Radio buttons that look like one control.
 * @param {string} label @param {string[]} options @param {(option: string) => void} choose
 */
export function choice(label, options, choose, chosen = options[0]) {
  const name = `choice-${choiceCount++}`;
  return el(
    "div",
    { class: "choice", role: "radiogroup", "aria-label": label },
    options.map((option) =>
      el(
        "label",
        {},
        el("input", {
          type: "radio",
          name,
          checked: option === chosen,
          onchange: () => choose(option),
        }),
        option,
      ),
    ),
  );
}

/** @param {string} label @param {string[]} options @param {(index: number) => void} choose */
export function menu(label, options, choose, chosen = 0) {
  const select = el(
    "select",
    { onchange: () => choose(select.selectedIndex) },
    options.map((option, index) => el("option", { selected: index === chosen }, option)),
  );
  return el("label", { class: "menu" }, el("span", {}, label), select);
}

/**
 * Scrolls only the box, where scrollIntoView would move the page too.
 * @param {Element} box @param {Element | null | undefined} element
 */
export function centreIn(box, element) {
  if (!element) return;
  const top = element.getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += top - box.clientHeight / 3;
}
