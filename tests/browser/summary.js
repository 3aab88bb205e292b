// Validity, findings, tables and the task.
import assert from "node:assert/strict";
import { columnIn, openTab, pageTest, says, tableNamed, tooltip } from "./harness.js";
import { lineOf } from "./scenes.js";

for (const name of ["scenes", "merged"])
  pageTest(
    `the summary of ${name} gives the validity and the samples`,
    name,
    async (_, { tables }) => {
      const [{ valid, samples, run_margin_pct }] = tables.summary;
      assert.equal(
        await tableNamed("summary").locator(".badge").textContent(),
        valid ? "valid" : "too rough to be valid",
      );
      await says(tableNamed("summary"), `Samples${samples.toLocaleString("en")}`);
      await says(tableNamed("summary"), `±${run_margin_pct.toFixed(1)}%`);
    },
  );

pageTest(
  "each finding leads to its evidence, and to its source line",
  "scenes",
  async (page, { findings }) => {
    assert.ok(findings.some((finding) => finding.file));
    for (const [index, finding] of findings.entries()) {
      const item = page.locator(".findings li").nth(index);
      await says(item, finding.text);
      await item.getByRole("link", { name: "Evidence" }).click();
      await tableNamed(finding.table).and(page.locator(":focus")).waitFor();
      if (finding.file && finding.table !== "threads")
        await says(tableNamed(finding.table).locator(".marked"), finding.function);
      await openTab("Summary");
      if (!finding.file) continue;
      await item.getByRole("link", { name: "Source" }).click();
      await says(
        page.getByRole("group", { name: "Source" }).locator(".chosen .place"),
        String(finding.line),
      );
      await openTab("Summary");
    }
  },
);

pageTest("a set's warning marks its metric", "stat", async (page) => {
  await page.locator(".findings li", { hasText: "<u>Fewer." }).getByRole("link").first().click();
  await says(page.locator(".marked"), /^<b>Faults.*exact.*<i>All of them\./);
});

pageTest(
  "metrics have their quality and reasons, and none is made up",
  "stat",
  async (_, { tables }) => {
    const totals = tables.metrics.filter((row) => row.scope === "total");
    const values = await columnIn(tableNamed("metrics"), 2);
    assert.deepEqual(
      await tableNamed("metrics").locator(".badge").allTextContents(),
      totals.map((row) => row.quality),
    );
    for (const [i, row] of totals.entries()) {
      assert.equal(values[i] === "–", row.value === null);
      if (row.metric === "page_faults") assert.equal(values[i], row.value.toLocaleString("en"));
      if (row.reason) await says(tableNamed("metrics"), row.reason);
    }
  },
);

pageTest("metrics sort, with what is unavailable last", "stat", async (_, { tables }) => {
  const grid = tableNamed("metrics").locator(".grid").first();
  const totals = tables.metrics.filter((row) => row.scope === "total" && row.set === "overview");
  for (const sign of [-1, 1, 0]) {
    await grid.getByRole("button", { name: "Value" }).press("Enter");
    const order = (a, b) =>
      sign && ((a.value === null) - (b.value === null) || sign * (a.value - b.value));
    assert.deepEqual(
      await columnIn(grid, 1),
      [...totals].sort(order).map((row) => row.title),
    );
  }
});

pageTest("metrics break down by thread and by interval", "stat", async (_, { tables }) => {
  const distinct = (rows, key) => [...new Set(rows.map(key))];
  await tableNamed("metrics").getByLabel("thread").check();
  assert.deepEqual(
    await columnIn(tableNamed("metrics").locator(".grid").first(), 1),
    distinct(
      tables.metrics.filter((row) => row.scope === "thread"),
      (row) => `${row.id} ${row.name}`,
    ),
  );
  await openTab("Counters");
  assert.equal(
    (await columnIn(tableNamed("intervals").locator(".grid").first(), 1)).length,
    Math.min(distinct(tables.intervals, (row) => row.time_s).length, 15),
  );
});

pageTest("a table grows, and filters", "compare#view=runs", async () => {
  const table = tableNamed("runs");
  assert.equal(await table.locator("tbody tr").count(), 15);
  await table.getByRole("button", { name: "Show 5 more" }).click();
  assert.equal(await table.locator("tbody tr").count(), 20);
  await table.getByRole("searchbox").fill(" FAST");
  assert.deepEqual(await columnIn(table, 1), Array(10).fill("fast"));
});

pageTest("a table shows its other columns", "scenes#view=cpu", async () => {
  const table = tableNamed("procedures");
  assert.equal(await table.locator("th", { hasText: "System" }).count(), 0);
  await table.getByRole("button", { name: "All columns" }).click();
  await says(table.locator("th"), "System");
});

pageTest("a tree folds", "scenes#view=cpu", async () => {
  const row = (name) => tableNamed("callees").getByRole("row").filter({ hasText: name });
  await row("long_spin").waitFor();
  await row("last").getByRole("button").click();
  assert.equal(await row("long_spin").count(), 0);
  await row("last").getByRole("button").press("Enter");
  await row("long_spin").waitFor();
});

pageTest("the task tab says what ran, and where", "stat#view=task", async (page, { task }) => {
  for (const text of [
    task.command.join(" "),
    task.host,
    task.kernel,
    "exited, status 0",
    "stat --by=cpu,thread",
  ])
    await says(page.locator(".facts dd"), text);
});

pageTest("on a phone, a metric's explanation is in sight below it", "stat", async (page) => {
  await page.setViewportSize({ width: 390, height: 800 });
  const cells = tableNamed("metrics").locator("tbody tr").first().locator("td");
  const [title, text] = [await cells.first().boundingBox(), await cells.last().boundingBox()];
  assert.ok(text.y > title.y && text.x + text.width <= 390);
});

pageTest("times are marked as estimates after a slight loss", "slightLoss", async () => {
  await says(tableNamed("summary"), "CPU time~");
  await says(tableNamed("summary"), "3 records lost");
});

pageTest(
  "each metric has a graph over time, and the time stays in sight",
  "stat#view=counters",
  async (page, { tables }) => {
    const table = tableNamed("intervals");
    await table.getByLabel("cpu", { exact: true }).check();
    const rows = tables.intervals.filter(
      (row) => row.scope === "cpu" && row.metric === "page_faults",
    );
    const graph = table.getByRole("img", { name: "Page faults over time" });
    assert.equal(await graph.locator("path").count(), new Set(rows.map((row) => row.id)).size);
    const { width, height } = await graph.boundingBox();
    await graph.hover({ position: { x: width * 0.215, y: height / 2 } });
    await says(tooltip, `cpu ${rows[0].id}${rows[0].value.toLocaleString("en")}`);
    await page.setViewportSize({ width: 390, height: 800 });
    const time = table.locator("tbody td").first();
    const { x } = await time.boundingBox();
    assert.ok(
      await table
        .locator(".scroller")
        .first()
        .evaluate((box) => {
          box.scrollLeft = 200;
          return box.scrollLeft;
        }),
    );
    assert.equal((await time.boundingBox()).x, x);
  },
);

pageTest(
  "a file and a line lead to the code, and a note to its tables",
  "scenes#view=cpu",
  async (page) => {
    await tableNamed("lines")
      .getByRole("link", { name: String(lineOf("warm")), exact: true })
      .click();
    await says(page.getByRole("group", { name: "Source" }).locator(".chosen"), "/* warm ");
    await openTab("Threads");
    await tableNamed("threads").locator(".note a").first().click();
    await tableNamed("microstates").and(page.locator(":focus")).waitFor();
  },
);
