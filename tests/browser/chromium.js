// Starts the browser: $CHROMIUM, or the one on PATH.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** The first of these programs that is there. */
export const onPath = (...names) =>
  execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], {
    encoding: "utf8",
  }).trim();

/** Only a failure waits this long, and a busy machine can take most of it. */
export const PATIENCE_MS = 120000;

export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath("chromium", "chromium-browser"),
    args: ["--disable-gpu", "--disable-quic"],
  });
