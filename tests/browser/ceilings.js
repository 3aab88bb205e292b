// The machine's ceilings, and the roofline.
import assert from "node:assert/strict";
import { assertNear, pageTest, says, tooltip } from "./harness.js";
import { MARKUP } from "./recordings.js";

const numbersOf = (locator, names) =>
  locator.evaluate((mark, all) => all.map((name) => Number(mark.getAttribute(name))), names);

pageTest("a function at the memory roof is drawn on it", "roofline#view=roofline", async (page) => {
  const picture = page.locator('[data-picture="roofline"]');
  const roof = (name) =>
    numbersOf(picture.locator(`[data-roof="${name}"] line`), ["x1", "y1", "x2", "y2"]);
  const chosen = () => numbersOf(picture.locator('[aria-current="true"] circle'), ["cx", "cy"]);
  await says(picture.locator('[data-roof="memory"]'), "memory 20 GB/s");
  const [x1, y1, x2, y2] = await roof("memory");
  const [x, y] = await chosen();
  assertNear(y, y1 + ((x - x1) * (y2 - y1)) / (x2 - x1), 0.5);
  assertNear(y2, (await roof("flops"))[1], 0.01);

  // From 1.25 GFLOP/s up to the peak is a factor of 32; the product has three quarters of the peak.
  const product = picture.locator('[data-scope="function"] circle').last();
  await product.hover();
  await says(tooltip, /product.*30 GFLOP\/s.*75\.0% of flops/);
  await product.click();
  await says(picture.locator('[data-roof="memory"]'), "memory 10 GB/s");
  assertNear((await chosen())[1] - y2, ((y - y2) * Math.log(4 / 3)) / Math.log(32), 0.5);

  await picture.getByLabel("Roofs for").selectOption({ index: 1 });
  await says(picture.locator('[aria-current="true"] text'), MARKUP.slice(10, 30));
});

pageTest(
  "the curve has the sizes found in it, and matrices are shaded",
  "roofline#view=ceilings",
  async (page) => {
    const curve = page.locator('[data-picture="latency"]');
    await says(curve.locator(".edge"), "L1: 32 KiB");
    const [edge] = await numbersOf(curve.locator(".edge line"), ["x1"]);
    assertNear((await numbersOf(curve.locator(".dot").nth(1), ["cx"]))[0], edge, 0.01);
    await curve.locator(".dot").last().hover();
    await says(tooltip, /256 MiB.*100 ns/);

    const cells = (name) =>
      page
        .locator(`[data-picture="${name}"] td:not(.empty)`)
        .evaluateAll((all) =>
          all.map((td) => `${td.textContent} ${td.style.getPropertyValue("--heat")}`),
        );
    assert.deepEqual(await cells("nodes"), ["100 ns 0", "200 ns 1", "200 ns 1", "100 ns 0"]);
    assert.deepEqual(await cells("cores"), ["50 ns 0", "50 ns 0"]);
  },
);
