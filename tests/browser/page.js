// What holds for every page.
import assert from "node:assert/strict";
import { openTab, pageTest, says, tableNamed, tooltip } from "./harness.js";
import { MARKUP, REPORTS, THREAD_MARKUP } from "./recordings.js";

/** In the page. Where each row is another metric, the units are the rows' own. */
function columnsOfMixedUnits(view) {
  return [...view.querySelectorAll(".grid > .scroller > table")].flatMap((table) => {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    if (headings.some((heading) => /^(Metric|Event|Traffic)$/.test(heading))) return [];
    const unitOf = (cell) => cell?.textContent.match(/^\S*\d ([nµm]?s|[KMGT]?i?B)$/)?.[1] ?? [];
    const rows = [...table.tBodies[0].rows];
    return headings.filter((_, i) => new Set(rows.flatMap((row) => unitOf(row.cells[i]))).size > 1);
  });
}

for (const name of REPORTS) {
  pageTest(
    `each view of ${name} fits a phone, has its tables, and shows names as text`,
    name,
    async (page, json) => {
      await page.setViewportSize({ width: 390, height: 800 });
      for (const title of await page.locator("nav a").allTextContents()) {
        await openTab(title);
        const view = page.locator(".view:visible");
        assert.doesNotMatch(await view.innerText(), /\b(undefined|NaN|Infinity|\[object)/, title);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, title);
        assert.doesNotMatch((await view.locator(".note").allTextContents()).join(), /--view /);
        assert.deepEqual(await view.evaluate(columnsOfMixedUnits), [], title);
      }
      assert.equal(await page.locator("img, u, main script").count(), 0);
      if (json.tables.summary)
        assert.equal(await page.locator('nav [data-view="tables"]').count(), 0);
      const pictured = [
        "accesses",
        "activity",
        "latency_curve",
        "distances",
        "source",
        "assembly",
        "blocks",
      ];
      for (const [table, rows] of Object.entries(json.tables))
        if (rows.length && !pictured.includes(table))
          assert.equal(await tableNamed(table).count(), 1, table);
    },
  );
}

pageTest(
  "markup in a command, a function, a thread, a file and source stays text",
  "scenes",
  async (page) => {
    await says(page.locator("h1"), "</script><img src=x onerror=");
    assert.match(await page.title(), /<\/script><img/);
    await openTab("Threads");
    await says(page.locator(".lane.thread .label"), THREAD_MARKUP);
    await says(page.locator(".lane.file .label"), "<b>data.txt");
    await openTab("CPU");
    await page.getByRole("treeitem", { name: MARKUP }).click();
    await page.locator(".flame-status a").click();
    assert.equal(await page.locator(".listing h2 code").textContent(), MARKUP);
    await openTab("CPU");
    await tableNamed("procedures").getByRole("link", { name: "long_spin" }).click();
    await says(page.getByRole("group", { name: "Source" }), "/* hottest </script><img src=x> */");
    assert.equal(await page.locator("img").count(), 0);
  },
);

pageTest("names stay text in findings, pictures and their tooltips", "marked", async (page) => {
  const mark = "<img>\\x1b";
  await page
    .locator(".findings")
    .getByRole("link", { name: `keys${mark}` })
    .click();
  await says(page.locator(".listing h2"), `keys${mark}`);
  await openTab("Over time");
  await says(page.locator(".graph-key"), `keys${mark}`);
  await page.locator(".stall").first().hover();
  await says(tooltip, `web${mark}`);
  await openTab("Processes");
  await says(tableNamed("processes"), `db${mark}`);
  await openTab("Waits");
  await says(tableNamed("blockers"), `writer${mark}`);
  await page.getByLabel("Showing").selectOption({ index: 1 });
  await says(page.locator(".selection"), mark);
  assert.equal(await page.locator("img").count(), 0);
});

pageTest(
  "the policy refuses a request, and markup from a string",
  "stat",
  async (page, _, __, complaints) => {
    const outcome = await page.evaluate(async () => [
      await fetch("data:,").then(
        () => "fetched",
        () => "refused",
      ),
      await (async () => (document.body.innerHTML = "<b>"))().then(
        () => "parsed",
        () => "refused",
      ),
    ]);
    assert.deepEqual(outcome, ["refused", "refused"]);
    await openTab("Task");
    assert.match(complaints.splice(0).join(), /Content Security Policy/);
  },
);

pageTest("the theme follows the system, and the button", "scenes#view=threads", async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const legend = () =>
    page
      .locator(".legend canvas")
      .first()
      .evaluate((canvas) => canvas.toDataURL());
  const light = [await background(), await legend()];
  await page.emulateMedia({ colorScheme: "dark" });
  await page.getByRole("button", { name: "Dark", pressed: true }).waitFor();
  assert.notEqual(await background(), light[0]);
  assert.notEqual(await legend(), light[1]);
  await page.getByRole("button", { name: "Dark" }).click();
  assert.deepEqual([await background(), await legend()], light);
  await page.reload();
  await page.getByRole("button", { name: "Dark", pressed: false }).click();
  await page.getByRole("button", { name: "Dark", pressed: true }).waitFor();
});

pageTest("the keyboard reaches the tabs, and Back returns", "scenes", async (page) => {
  for (let i = 0; i < 4; i++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await says(page.locator("nav [aria-current]"), "CPU");
  await page.goBack();
  await says(page.locator("nav [aria-current]"), "Summary");
});

pageTest(
  "an address that names nothing shows the summary",
  "scenes#view=nonsense&table=none&finding=9",
  (page) => says(page.locator(".view:visible h2"), "Findings"),
);

pageTest("a narrowed report says so", "narrowed#view=threads", async (page) => {
  await says(page.locator("header"), "only --thread first,held --from 0.05");
  assert.match(await page.locator(".period").textContent(), /^0\.050* s to/);
  assert.deepEqual(await page.locator(".lane.thread .label span").allTextContents(), [
    "first",
    "held",
  ]);
  await page.locator(".lane.thread .life > div").first().hover();
  await says(tooltip, /^first \d+ is shown for/);
});
