// Paths count from the top of the source tree, where `npm run lint` runs ESLint.
import js from "@eslint/js";
import globals from "globals";

const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Names from a recording must stay text: use dom.js.",
}));

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { "no-shadow": "error", "prefer-const": "error", eqeqeq: ["error", "smart"] },
  },
  {
    files: ["tools/**"],
    rules: { "no-restricted-properties": ["error", ...parsesMarkup], "no-eval": "error" },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
