// Each view opens in Firefox too: $FIREFOX, or the one on PATH. Playwright cannot drive Debian's.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { PATIENCE_MS, onPath } from "./chromium.js";
import { folder, reportOn } from "./recordings.js";

const TITLE = "Firefox draws every view";

test(TITLE, { skip: !TITLE.match(process.env.ONLY ?? "") }, async (context) => {
  const executablePath = process.env.FIREFOX ?? onPath("firefox-esr", "firefox");
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath,
    timeout: PATIENCE_MS,
  });
  context.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  for (const [name, pictures] of [
    ["scenes", [".flame .frame", ".lane.thread canvas", ".findings li"]],
    ["stat", [".graph path", ".part-head"]],
  ]) {
    reportOn(name);
    await page.goto(pathToFileURL(join(folder, `${name}.html`)).href);
    await page.waitForSelector("main .view");
    for (const view of await page.$$eval("nav a", (tabs) => tabs.map((tab) => tab.dataset.view))) {
      await page.click(`nav [data-view="${view}"]`);
      await page.waitForSelector(`nav [data-view="${view}"][aria-current]`);
      assert.ok(await page.$(".view:not([hidden]) .card"), view);
    }
    for (const picture of pictures) assert.ok(await page.$(picture), picture);
  }
  assert.deepEqual(complaints, []);
});
