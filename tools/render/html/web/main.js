// The frame of the page, and going from view to view.
import { detailRows, findTable, loadReport, report } from "./data.js";
import { badge, el, fill, note } from "./dom.js";
import { evidenceBanner, markingOf } from "./evidence.js";
import { functionCards } from "./function.js";
import { currentRoute, hrefOf } from "./route.js";
import { applySelection, selectionBar } from "./selection.js";
import { endingOf, lengthOf } from "./task.js";
import { themeButton } from "./theme.js";
import { hideTooltip } from "./tooltip.js";
import { cardOf, tablesOf, viewHolding, viewsInUse } from "./views.js";

const tabs = el("nav", { "aria-label": "Views" });
const content = el("main");
/** A view is drawn when first shown, and then keeps its zoom, order and selection. @type {Map<string, HTMLElement>} */
const panels = new Map();
/** @type {Map<string, number>} */
const scrollOf = new Map();
let shownView = "";
/** The selection that the panels were drawn for. @type {string | undefined} */
let drawnFor;

/** @param {string} name @param {string} title */
const addTab = (name, title) =>
  tabs.appendChild(el("a", { href: hrefOf({ view: name }), "data-view": name }, title));

function pageHeader() {
  const { task } = report;
  const [run] = detailRows("run");
  const title = run?.title || "Report";
  document.title = `${title} – perfset`;
  return el(
    "header",
    {},
    el(
      "div",
      { class: "title" },
      el("span", { class: "brand" }, "perfset"),
      el("h1", { title }, title),
      task &&
        !run.is_experiment &&
        el("span", { class: "outcome" }, `${lengthOf(task)} · ${endingOf(task)}`),
      run?.narrowing && badge("rough", `only ${run.narrowing}`),
      themeButton(),
    ),
    selectionBar,
    tabs,
  );
}

/** @param {Record<string, string>} route */
function openFunction(route) {
  const tab = tabs.querySelector('[data-view="function"]') ?? addTab("function", "");
  const href = hrefOf(route);
  if (tab.getAttribute("href") === href && panels.has("function")) return;
  tab.setAttribute("href", href);
  tab.textContent = route.function;
  panels.get("function")?.remove();
  panels.set("function", content.appendChild(el("div", { class: "view" }, functionCards(route))));
  scrollOf.delete("function");
}

/** @param {HTMLElement} panel @param {Record<string, string>} route */
function showEvidence(panel, route) {
  const table = findTable(route.table);
  const finding = report.findings[Number(route.finding)];
  const old = [...panel.querySelectorAll("section")].find(
    (section) => section.dataset.table === route.table,
  );
  if (!table || !old) return;
  const isCited = finding && table.name !== "summary";
  const fresh = isCited ? cardOf(table, markingOf(finding, table)) : old;
  if (isCited) fresh.querySelector("h2")?.before(evidenceBanner(finding, table));
  old.replaceWith(fresh);
  fresh.focus({ preventScroll: true });
  fresh.scrollIntoView({ block: "start" });
  fresh.querySelector(".marked")?.scrollIntoView({ block: "nearest" });
}

/** @param {import("./views.js").View} view */
function drawView(view) {
  const panel = panels.get(view.name) ?? content.appendChild(el("div", { class: "view" }));
  const fresh = el("div");
  const top = view.top?.();
  const isKept = top === panel.firstChild && top != null;
  fill(
    fresh,
    !isKept && top,
    tablesOf(view).map((table) => cardOf(table)),
  );
  for (const old of [...panel.children].slice(Number(isKept))) old.remove();
  panel.append(...fresh.children);
  delete panel.dataset.stale;
  panels.set(view.name, panel);
}

function changeSelection() {
  applySelection();
  panels.get("function")?.remove();
  panels.delete("function");
  for (const panel of panels.values()) panel.dataset.stale = "";
  fill(tabs);
  for (const view of viewsInUse()) addTab(view.name, view.title);
}

function navigate() {
  const route = currentRoute();
  if (drawnFor !== (route.only ?? "")) changeSelection();
  drawnFor = route.only ?? "";
  const views = viewsInUse();
  const view =
    views.find(
      ({ name }) => name === (findTable(route.table) ? viewHolding(route.table) : route.view),
    ) ?? views[0];
  hideTooltip();
  scrollOf.set(shownView, scrollY);
  shownView = route.function ? "function" : view?.name;
  if (route.function) openFunction(route);
  else if (!view) return fill(content, note("The report is empty."));
  else if (!panels.has(view.name) || panels.get(view.name)?.hasAttribute("data-stale"))
    drawView(view);
  for (const [name, panel] of panels) panel.hidden = name !== shownView;
  for (const tab of tabs.querySelectorAll("a"))
    tab.ariaCurrent = tab.dataset.view === shownView ? "page" : null;
  tabs.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  scrollTo(0, scrollOf.get(shownView) ?? 0);
  const panel = panels.get(shownView);
  if (panel && route.table) showEvidence(panel, route);
  else if (route.function) panel?.querySelector("section")?.focus({ preventScroll: true });
}

/** The keys that work wherever the focus is. @param {KeyboardEvent} event */
function onPageKey(event) {
  if (event.key === "Escape") hideTooltip();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.activeElement?.matches('[type="search"], select')) return;
  const control = [...(panels.get(shownView)?.querySelectorAll("[aria-keyshortcuts]") ?? [])].find(
    (element) => element.getAttribute("aria-keyshortcuts") === event.key,
  );
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

try {
  await loadReport();
  history.scrollRestoration = "manual";
  document.body.append(pageHeader(), content);
  addEventListener("hashchange", navigate);
  addEventListener("keydown", onPageKey);
  navigate();
} catch (error) {
  document.body.append(
    el(
      "p",
      { class: "warnings" },
      `This page is damaged, or the browser is too old for it: ${error}`,
    ),
  );
  throw error;
}
