// A fork, a fold and a race on the real OpenCode, in a throwaway repository. The model is scripted, so no key is needed.
import assert from "node:assert/strict";
import { call } from "../test/support/model.ts";
import { field, startOpenCode } from "../test/support/opencode.ts";
import { scoring } from "../test/support/races.ts";

const BROKEN = "export const unique = (items) => items.sort().filter((item, at) => item !== items[at - 1]);\n";
const FIXED = "export const unique = (items) => items.filter((item, at) => items.indexOf(item) === at);\n";
const FAST = "export const unique = (items) => [...new Set(items)];\n";
const SORTED = "export const unique = (items) => [...new Set(items.sort())];\n";
const WORDY = `export function unique(items) {
  const seen = new Map();
  for (const item of items) seen.set(item, true);
  return [...seen.keys()];
}
`;
const TEST = `import assert from "node:assert";
import { unique } from "./unique.mjs";
assert.deepEqual(unique([3, 1, 3, 2]), [3, 1, 2], "unique() must keep the order");
`;

const show = (title: string, text: string) => console.log(`\n=== ${title}\n\n${text.trim()}`);

console.log("Starting the real OpenCode with opencode-boomerang and a SCRIPTED MODEL.");
console.log("The model's words and prices are made up. The sessions, files, git work, tests and figures are real.");
const oc = await startOpenCode({
  files: {
    "package.json": JSON.stringify({ scripts: { test: "node unique.test.mjs" } }),
    "unique.mjs": BROKEN,
    "unique.test.mjs": TEST,
  },
  permission: { fork_apply: "allow" },
});
const { model, tools, sandbox } = oc;

async function fork(chat) {
  await chat.say(model.scriptFor("run the tests", tools.bash("npm test"), "One test fails."));
  show("run the tests", (await chat.lastResult()).match(/^AssertionError.*/m)[0]);

  const prompt = model.scriptFor(
    "Fix the failing test.",
    tools.write("unique.mjs", FIXED),
    tools.bash("npm test"),
    "unique() sorted its input, which lost the order. It now keeps each item's first place. npm test passes.",
  );
  await chat.command("fork", model.scriptFor("fix that", call("fork_session", { prompt }), "Fixed."));
  const result = await chat.lastResult();
  const { lastUser: told } = await model.reached(prompt);
  show("/fork fix that: what the fork was told of the failure", told.match(/^.*must keep the order.*$/m)[0]);
  show("What came back", result);
  const id = field(result, "task_id");
  show("Its diff", await chat.call("fork_control", { action: "diff", id }));
  assert.equal(field(result, "files changed"), "unique.mjs");
  assert.equal(sandbox.read("unique.mjs"), FIXED);
}

async function fold(chat) {
  const noise = tools.bash(
    `node -e 'for (let n = 0; n < 900; n++) console.log("case", n, "agrees with the old code")'`,
  );
  await chat.say(model.scriptFor("compare it with the old code", noise, "All 900 cases agree."));
  const nextRequest = async (text: string) => {
    await chat.say(model.scriptFor(text, "Yes."));
    return (await model.reached(text)).all.length;
  };
  const before = await nextRequest("is that all of them?");
  model.otherwise = "Compared unique() with the old code on 900 cases. All agree.";
  await chat.command("fold", "2");
  show("A noisy turn, then /fold 2", await oc.toast(/Folded/));
  const after = await nextRequest("is it safe to merge?");
  console.log(`\nThe chat's request went from ${before} characters to ${after}.`);
  assert.ok(after < before - 20_000);
}

async function race(chat) {
  const attempt = (approach: string, code: string) =>
    model.scriptFor(approach, tools.write("unique.mjs", code), `Rewrote it: ${approach}.`);
  const approaches = [attempt("sort first", SORTED), attempt("use a Set", FAST), attempt("use a Map", WORDY)];
  model.judge = scoring({ ".sort()": 2, "new Set": 9, "new Map": 6 });
  const prompt = "Make unique() take linear time.";
  await chat.command("race", model.scriptFor("make unique() faster", call("fork_race", { prompt, approaches })));
  const table = await chat.lastResult();
  show("/race make unique() faster", table);
  const winner = Number(field(table, "recommended").replace("attempt ", ""));
  const apply = { action: "apply", id: field(table, "race_id"), attempt: winner };
  show("Applying the recommended attempt", await chat.call("fork_control", apply));
  assert.equal(sandbox.read("unique.mjs"), FAST);
}

try {
  const chat = await oc.chat();
  await fork(chat);
  await fold(chat);
  // A briefing from the first chat would hold its scripts' words, and the attempts would follow those.
  await race(await oc.chat());
} finally {
  await oc.stop();
}
