// One browser for all tests. A test fails if its page logs anything, throws or makes a request.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { PATIENCE_MS, launch } from "./chromium.js";
import { folder, reportOn } from "./recordings.js";

const browser = await launch();
const page = await browser.newPage();
page.setDefaultTimeout(PATIENCE_MS);
let complaints = [];
page.on("console", (message) => complaints.push(`console: ${message.text()}`));
page.on("pageerror", (error) => complaints.push(error.stack));
page.on(
  "request",
  (request) => request.isNavigationRequest() || complaints.push(`request: ${request.url()}`),
);

const declared = [];

export async function closeAfterTests() {
  await Promise.all(declared);
  await browser.close();
}

/** `address` is a report's name, and perhaps a #route. The body gets the page, the JSON and the test. */
export function pageTest(title, address, body) {
  const done = test(title, { skip: !title.match(process.env.ONLY ?? "") }, async (context) => {
    const [name, route = ""] = address.split("#");
    const json = reportOn(name);
    await page.goto("about:blank");
    await page.setViewportSize({ width: 1280, height: 900 });
    await page.emulateMedia({ colorScheme: "light" });
    complaints = [];
    await page.goto(`${pathToFileURL(join(folder, `${name}.html`))}#${route}`);
    await page.locator("main .view").waitFor();
    await body(page, json, context, complaints);
    assert.deepEqual(complaints, []);
  });
  declared.push(done);
}

/** Waits for the page to say it. */
export async function says(locator, text) {
  await locator
    .filter({ hasText: text })
    .first()
    .waitFor()
    .catch(async () => {
      assert.fail(`${locator} does not show ${text}, but ${await locator.allTextContents()}`);
    });
}

/** The page paints a canvas when its observer is told of it, and a later observer is told later. */
export const painted = (canvas) =>
  canvas.evaluate(async (element) => {
    await new Promise((told) => new IntersectionObserver(told).observe(element));
    for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
  });

export async function openTab(name) {
  await page.locator("nav").getByRole("link", { name, exact: true }).click();
  await says(page.locator("nav [aria-current]"), name);
}

export const tableNamed = (name) => page.locator(`[data-table="${name}"]`);
export const columnIn = (table, index) =>
  table.locator(`tbody td:nth-child(${index})`).allTextContents();
export const tooltip = page.getByRole("tooltip");

export function assertNear(actual, wanted, slack) {
  assert.ok(Math.abs(actual - wanted) <= slack, `${actual} is not within ${slack} of ${wanted}`);
}
