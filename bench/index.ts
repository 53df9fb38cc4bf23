// `npm run bench [name…]`: ours against the comparison, on the real OpenCode with an instant scripted model.
// BOOMERANG_HOST=2 measures 2.x.
import { cpus } from "node:os";
import { HOST } from "../test/support/opencode.ts";
import { benchCache } from "./cache.ts";
import { benchFill } from "./fill.ts";
import { benchFoldedTurn } from "./folds.ts";
import { benchEditingForks, benchFullContext, benchRoundTrips } from "./forks.ts";
import { benchLeaks } from "./leaks.ts";
import { benchOverhead } from "./overhead.ts";
import { benchPanes } from "./panes.ts";
import { benchRaces } from "./races.ts";
import { benchFileContext, benchLongChats } from "./scale.ts";

const BENCHES: Record<string, () => unknown> = {
  forks: benchRoundTrips,
  edits: benchEditingForks,
  folds: benchFoldedTurn,
  full: benchFullContext,
  races: benchRaces,
  cache: benchCache,
  fill: benchFill,
  overhead: benchOverhead,
  chats: benchLongChats,
  files: benchFileContext,
  leaks: benchLeaks,
  panes: benchPanes,
};

/** The others need 1.x's import format or its internals, or no OpenCode at all. */
const names = HOST === 1 ? Object.keys(BENCHES) : ["forks", "edits", "folds", "races", "cache", "overhead"];
const wanted = process.argv.length > 2 ? process.argv.slice(2) : names;
const unknown = wanted.find((name) => !names.includes(name));
if (unknown) throw new Error(`${HOST}.x has no benchmark named "${unknown}". Choose from: ${names.join(", ")}.`);

console.log(`OpenCode ${HOST}.x, scripted model. ${cpus().length} cores of ${cpus()[0].model}. Times are medians.\n`);
console.log("| Measure | Result | Target | Met |\n|---|---|---|---|");
for (const name of wanted) await BENCHES[name]();
