// Cache lines, and a function's source, assembly and flow graph.
import assert from "node:assert/strict";
import { openTab, pageTest, says, tableNamed, tooltip } from "./harness.js";
import { reportOn } from "./recordings.js";
import { lineOf } from "./scenes.js";

const LONG_SPIN = "scenes#view=function&function=long_spin";
const pane = (page, name) => page.getByRole("group", { name });
const chosenBlocks = (page) =>
  page
    .locator(".block.chosen")
    .evaluateAll((blocks) => blocks.map((block) => Number(block.dataset.block)));

pageTest(
  "a cache line opens to its bytes by thread, and to the code",
  "sharing#view=sharing",
  async (page, { tables }) => {
    const accesses = tables.accesses.filter(
      ({ address }) => address === tables.cachelines[0].address,
    );
    const toggle = tableNamed("cachelines").getByRole("button", { name: "Expand" }).first();
    await toggle.click();
    assert.equal(await page.locator(".bytemap").count(), 0);
    await page.keyboard.press("Enter");
    assert.equal(await page.locator(".expansion tbody tr").count(), Math.min(accesses.length, 15));
    assert.equal(
      await page.locator(".bytemap .line").count(),
      new Set(accesses.map(({ tid }) => tid)).size,
    );
    const cells = await page
      .locator(".bytes")
      .evaluateAll((all) => all.map((cell) => `${cell.style.gridColumn} ${cell.textContent}`));
    assert.deepEqual(cells.sort(), ["33 / span 8 R near.limit", "41 / span 8 W near.count"]);
    await page.locator(".bytes.write").hover();
    await says(tooltip, /Bytes 40 to 47.*write in long_spin/);
    await page
      .locator(".expansion tr", { hasText: "near.count" })
      .locator("a.function")
      .first()
      .click();
    await says(pane(page, "Source").locator(".chosen"), "/* hottest ");
    assert.ok(await page.getByLabel("Contended accesses").isChecked());
  },
);

pageTest(
  "two lines at one address each open to their own accesses",
  "twins#view=sharing",
  async (page) => {
    await tableNamed("cachelines").getByRole("button", { name: "Expand" }).last().click();
    const maps = await page
      .locator(".bytemap")
      .evaluateAll((all) =>
        all.map((map) =>
          [...map.querySelectorAll(".bytes")]
            .map((cell) => parseInt(cell.style.gridColumn) - 1)
            .sort((a, b) => a - b),
        ),
      );
    assert.deepEqual(maps, [
      [0, 8],
      [16, 24],
    ]);
  },
);

pageTest(
  "source, assembly and flow graph lie side by side, as annotate has them",
  LONG_SPIN,
  async (page) => {
    const { source, assembly, blocks } = reportOn("annotated").tables;
    const boxes = await Promise.all(
      ["Source", "Assembly", "Flow graph"].map((name) => pane(page, name).boundingBox()),
    );
    assert.ok(
      boxes.every(
        (box, i) => box.y === boxes[0].y && (!i || box.x >= boxes[i - 1].x + boxes[i - 1].width),
      ),
    );
    assert.deepEqual(
      await pane(page, "Source").locator(".text").allTextContents(),
      source.map(({ text }) => text),
    );
    assert.deepEqual(
      await pane(page, "Assembly").locator(".text").allTextContents(),
      assembly.map(({ text }) => text),
    );
    const edges = await page
      .locator(".edge")
      .evaluateAll((all) => all.map(({ dataset }) => `${dataset.from}>${dataset.to}`));
    const wanted = blocks.flatMap(({ block, falls_to, jumps_to }) =>
      [falls_to, jumps_to].filter((to) => to != null).map((to) => `${block}>${to}`),
    );
    assert.deepEqual(edges.sort(), wanted.sort());
  },
);

pageTest(
  "stepping goes from hot block to hot block in all three panes",
  LONG_SPIN,
  async (page) => {
    const hot = reportOn("annotated")
      .tables.blocks.filter(({ count }) => count)
      .sort((a, b) => b.count - a.count);
    async function isAt(rank, comment) {
      assert.deepEqual(await chosenBlocks(page), [hot[rank].block]);
      assert.equal(await pane(page, "Assembly").locator(".chosen").count(), hot[rank].instructions);
      await says(pane(page, "Source").locator(".chosen"), `/* ${comment} `);
    }
    await isAt(0, "hottest");
    await page.keyboard.press("n");
    await isAt(1, "warm");
    await page.getByRole("button", { name: "Previous hot block" }).click();
    await isAt(0, "hottest");
    await page.getByRole("button", { name: "Next hot block" }).click();
    await isAt(1, "warm");
    await page.locator(`[data-block="${hot[0].block}"]`).click();
    await isAt(0, "hottest");
    await pane(page, "Source").getByText("/* warm */").click();
    assert.ok((await chosenBlocks(page)).includes(hot[1].block));
    await pane(page, "Assembly").getByText(hot[0].address, { exact: true }).click();
    await isAt(0, "hottest");
  },
);

pageTest("a function that only calls or waits shows where", "scenes#view=waits", async (page) => {
  await tableNamed("wait_sites").getByRole("link", { name: "held" }).first().click();
  await says(
    pane(page, "Source").locator(".chosen"),
    new RegExp(`${lineOf("waits")}.*pthread_mutex_lock`),
  );
  await says(pane(page, "Assembly").locator(".chosen"), /%.*pthread_mutex_lock/);
  await page.evaluate(() => (location.hash = "view=function&function=main&basis=wait"));
  await says(pane(page, "Source").locator("tr", { hasText: "%" }), "usleep");
  await page.evaluate(() => (location.hash = "view=function&function=last"));
  await says(page.locator(".listing h2"), "last");
  await page.getByLabel("CPU, with calls").check();
  await says(pane(page, "Source"), /[67]\d\.\d%\d+ +long_spin\(300\)/);
});

pageTest(
  "without the binary, the source and Graphviz, it says what is missing",
  "elsewhere#view=function&function=long_spin",
  async (page) => {
    await says(pane(page, "Assembly"), "is not a binary that can be read here");
    await says(page.locator(".pane"), "scenes.c cannot be read");
    await says(pane(page, "Source").locator(".chosen"), new RegExp(`%${lineOf("hottest")}$`));
    assert.ok(await page.getByRole("button", { name: "Next hot block" }).isDisabled());
    await page.evaluate(() => (location.hash = "view=function&function=unheard"));
    await says(page.locator(".view:visible"), "run perfset annotate");
  },
);

pageTest("annotate's own page opens at the hottest block", "annotated", (page) =>
  says(pane(page, "Source").locator(".chosen"), "/* hottest "),
);

pageTest(
  "a long function folds its cold blocks, until asked",
  "long#view=function&function=main",
  async (page) => {
    await says(pane(page, "Source").locator(".chosen"), "while (total <");
    const folded = await page.locator(".block").count();
    assert.ok(folded > 1 && folded < 20, `${folded} blocks`);
    await page.getByRole("button", { name: "Cold blocks" }).click();
    assert.ok((await page.locator(".block").count()) > 160);
    assert.equal((await chosenBlocks(page)).length, 1);
    await pane(page, "Source").getByText("total == -40)").click();
    await page.getByRole("button", { name: "Cold blocks" }).click();
    await says(pane(page, "Source").locator(".chosen"), "total == -40)");
  },
);

pageTest("the place stays, and the keys work from anywhere", LONG_SPIN, async (page) => {
  const at = () => pane(page, "Source").locator(".chosen").allTextContents();
  const hottest = await at();
  await page.locator("h1").click();
  await page.keyboard.press("p");
  assert.deepEqual(await at(), hottest);
  await page.keyboard.press("n");
  const next = await at();
  assert.notDeepEqual(next, hottest);
  await openTab("CPU");
  await openTab("long_spin");
  assert.deepEqual(await at(), next);
});

pageTest(
  "a long loop opens at its hottest line, in both panes",
  "loop#view=function&function=main",
  async (page) => {
    const hottestInSight = (name) =>
      pane(page, name).evaluate((box) => {
        const rows = [...box.querySelectorAll("tr")];
        const share = (row) => parseFloat(row.textContent.match(/^[\d.]+(?=%)/)?.[0] ?? 0);
        const row = rows.reduce((a, b) => (share(b) > share(a) ? b : a));
        const [inner, outer] = [row, box].map((it) => it.getBoundingClientRect());
        return inner.top >= outer.top && inner.bottom <= outer.bottom;
      });
    assert.deepEqual(
      [await hottestInSight("Source"), await hottestInSight("Assembly")],
      [true, true],
    );
  },
);
