// Starts the browser: $CHROMIUM, or the one on PATH.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launch() {
  const find = () =>
    execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], {
      encoding: "utf8",
    }).trim();
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? find(),
    args: ["--disable-gpu", "--disable-quic"],
  });
}
