// Light or dark: the system's choice until the reader makes another.
import { forgetColours } from "./colours.js";
import { button } from "./dom.js";

const THEME_KEY = "perfset-theme";

/** A browser may keep a page from its storage; the choice then lasts until the page is closed. */
function themeStorage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  let chosen = themeStorage()?.getItem(THEME_KEY);
  const toggle = button("Dark", flip, { class: "theme", title: "Dark theme" });
  function flip() {
    const other = (chosen || systemTheme()) === "dark" ? "light" : "dark";
    chosen = other === systemTheme() ? "" : other;
    themeStorage()?.setItem(THEME_KEY, chosen);
    apply();
  }
  function apply() {
    const theme = chosen || systemTheme();
    toggle.ariaPressed = String(theme === "dark");
    document.documentElement.style.colorScheme = theme;
    forgetColours();
    document.dispatchEvent(new Event("themechange"));
  }
  system.addEventListener("change", apply);
  apply();
  return toggle;
}
