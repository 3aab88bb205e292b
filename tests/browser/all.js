// The HTML page, in Chromium. `make check-browser` runs this; ONLY=WORDS picks tests by title.
import "./page.js";
import "./summary.js";
import "./flames.js";
import "./threads.js";
import "./blockers.js";
import "./processes.js";
import "./selection.js";
import "./evidence.js";
import "./code.js";
import "./scripts.js";
import "./machines.js";
import "./ceilings.js";
import "./experiments.js";
import "./services.js";
import "./firefox.js";
import { closeAfterTests } from "./harness.js";

await closeAfterTests();
