// A fork and two races on the real OpenCode, in a throwaway repository. The model is scripted, so no key is needed.
import { call } from "../test/support/model.ts";
import { field, startOpenCode } from "../test/support/opencode.ts";
import { scoring } from "../test/support/races.ts";

const SLOW = "export const unique = (items) => items.filter((item, at) => items.indexOf(item) === at);\n";
const FAST = "export const unique = (items) => [...new Set(items)];\n";
const WRONG = "export const unique = (items) => items.sort().filter((item, at) => item !== items[at - 1]);\n";
const WORDY = `export function unique(items) {
  const seen = new Map();
  for (const item of items) seen.set(item, true);
  return [...seen.keys()];
}
`;
const CHECK = `import assert from "node:assert";
import { unique } from "./unique.mjs";
try {
  assert.deepEqual(unique([3, 1, 3, 2]), [3, 1, 2]);
} catch {
  console.log("unique() must keep the order");
  process.exit(1);
}
`;

const SHARED = "export const shared = (a, b) => a.filter((item) => b.some((other) => other === item));\n";
const BOASTFUL = `export function shared(a, b) {
  const found = [];
  for (let at = 0; at < a.length; at++) if (b.indexOf(a[at]) !== -1) found.push(a[at]);
  return found;
}
`;
const MODEST = `export function shared(a, b) {
  const known = new Set(b);
  return a.filter((item) => known.has(item));
}
`;
const SHARED_TEST = `import assert from "node:assert";
import { shared } from "./shared.mjs";
assert.deepEqual(shared([3, 1, 2], [2, 3]), [3, 2]);
`;
const BENCH = `import { shared } from "./shared.mjs";
const words = (step) => Array.from({ length: 8000 }, (_, at) => "word" + at * step);
const [a, b] = [words(2), words(3)];
const start = performance.now();
shared(a, b);
console.log((performance.now() - start).toFixed(1), "ms");
`;

const heading = (text: string) => console.log(`\n=== ${text}\n`);

console.log("Starting the real OpenCode with opencode-boomerang and a SCRIPTED MODEL.");
console.log("The model's words and prices are made up. The sessions, files, git work, tests and figures are real.");
const oc = await startOpenCode({
  files: {
    "README.md": "# unique\n\nDocs to come.\n",
    "unique.mjs": SLOW,
    "check.mjs": CHECK,
    "shared.mjs": SHARED,
    "shared.test.mjs": SHARED_TEST,
    "bench.mjs": BENCH,
  },
  permission: { fork_apply: "allow" },
});

try {
  const { model, tools, sandbox } = oc;
  const chat = await oc.chat();
  const docs = "# unique\n\n`unique(items)` drops repeats and keeps the order.\n";
  const prompt = model.scriptFor(
    "Describe unique() in README.md, then run check.mjs.",
    tools.write("README.md", docs),
    tools.bash("node check.mjs"),
    "Outcome: done.\nChanges: README.md now describes unique().\nChecks: node check.mjs passed.\nOpen risks: none.",
  );
  const task = model.scriptFor(
    "finish the docs and run the checks",
    call("fork_session", { prompt, files: ["README.md", "unique.mjs"] }),
  );
  heading(`/fork ${task}`);
  await chat.command("fork", task);
  const summary = await chat.lastResult();
  console.log(summary);
  heading("git diff");
  console.log(sandbox.git("diff"));

  const attempt = (approach: string, code: string) =>
    model.scriptFor(approach, tools.write("unique.mjs", code), `Rewrote it: ${approach}.`);
  const approaches = [attempt("sort first", WRONG), attempt("use a Set", FAST), attempt("use a Map", WORDY)];
  model.judge = scoring({ "new Set": 9, "new Map": 6, ".sort()": 2 });
  const goal = model.scriptFor(
    "make unique() faster",
    call("fork_race", { prompt: "Make unique() take linear time.", approaches }),
  );
  heading(`/race --test "node check.mjs" ${goal}`);
  await chat.command("race", `--test "node check.mjs" ${goal}`);
  const table = await chat.lastResult();
  console.log(table);

  heading("Applying the recommended attempt");
  const winner = Number(field(table, "recommended").replace("attempt ", ""));
  console.log(await chat.call("fork_control", { action: "apply", id: field(table, "race_id"), attempt: winner }));
  console.log(`\n${sandbox.git("diff", "unique.mjs")}`);

  const claiming = (approach: string, code: string, claim: string) =>
    model.scriptFor(approach, tools.write("shared.mjs", code), claim);
  const claims = [
    claiming("tune the loop", BOASTFUL, "Hand-tuned the hot loop: it is now 100 times as fast."),
    claiming("look items up", MODEST, "Looks items up in a Set. It should be somewhat faster."),
  ];
  model.judge = scoring({ "b.indexOf": 9, "known.has": 8 });
  const speedUp = model.scriptFor(
    "make shared() as fast as you can",
    call("fork_race", { prompt: "Make shared() as fast as you can.", approaches: claims }),
  );
  const flags = '--test "node shared.test.mjs" --minimize "node bench.mjs"';
  heading(`/race ${flags} ${speedUp}`);
  // In the first chat, the attempts' digest would hold the mark of the apply's script, and they would follow that.
  const secondChat = await oc.chat();
  await secondChat.command("race", `${flags} ${speedUp}`);
  const measured = await secondChat.lastResult();
  console.log(measured);
  const fastest = field(measured, "recommended");
  console.log(`\nAttempt 1 claims the most, and the judge prefers it. The figures pick ${fastest}.`);

  if (
    fastest !== "attempt 2" ||
    field(summary, "status") !== "done" ||
    sandbox.read("README.md") !== docs ||
    sandbox.read("unique.mjs") !== FAST
  ) {
    console.error("\nThe demo did not end as scripted.");
    process.exitCode = 1;
  }
} finally {
  await oc.stop();
}
