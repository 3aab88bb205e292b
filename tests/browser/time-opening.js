// time-opening.js FILE.html: prints, for each view, the seconds from asking for it to its last pixel,
// and the CPU time that all of the browser's processes took meanwhile.
import { pathToFileURL } from "node:url";
import { launch } from "./chromium.js";

const ROUNDS = 3;
const LAST_PARTS = {
  summary: ".figures",
  cpu: ".flame .frame",
  waits: ".flame .frame",
  threads: ".thread .track[width]",
};

const browser = await launch();
const session = await browser.newBrowserCDPSession();
const cpuSeconds = async () =>
  (await session.send("SystemInfo.getProcessInfo")).processInfo.reduce(
    (sum, { cpuTime }) => sum + cpuTime,
    0,
  );
const times = {};
for (const [view, part] of Object.entries(LAST_PARTS)) {
  times[view] = { wall: [], cpu: [] };
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
    const cpuBefore = await cpuSeconds();
    const start = performance.now();
    await page.goto(`${pathToFileURL(process.argv[2])}#view=${view}`);
    // Playwright's own waiting looks only twice a second.
    await page.evaluate(async (selector) => {
      const limit = performance.now() + 60000;
      while (!document.querySelector(selector)) {
        if (performance.now() > limit) throw new Error(`${selector} never appeared`);
        await new Promise(requestAnimationFrame);
      }
      for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
    }, part);
    times[view].wall.push((performance.now() - start) / 1000);
    times[view].cpu.push((await cpuSeconds()) - cpuBefore);
    await page.close();
  }
}
await browser.close();
console.log(JSON.stringify(times));
