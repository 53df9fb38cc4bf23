// host: any
// Evidence that real commands give: figures, and the attempts' tests run on each other.
import { beforeEach, expect, test } from "bun:test";
import { readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { call, type Step } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, scoring, typedRace } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const MEASURE = `. ./cost.sh
echo "$BOOMERANG_ATTEMPT" >> "$HOME/turns"
[ "$cost" != 13 ] || { echo "unlucky"; exit 3; }
echo "tool v1.2.3: $cost ms"
echo "warning 99" >&2
`;
const testing = (name: string, check: string) =>
  `const { ${name} } = require("../lib.js");\nconst assert = require("node:assert");\nassert.equal(${check});\n`;
const OLD_TEST = testing("size", "size(2), 2");

const oc = useOpenCode({
  snapshots: false,
  files: {
    ".gitignore": "set-up\n",
    "cost.sh": "cost=100\n",
    "measure.sh": MEASURE,
    "lib.js": "exports.size = (n) => n;\n",
    "test/old.js": OLD_TEST,
  },
  options: { race: { select: "auto" } },
});
const turnsFile = () => path.join(oc.sandbox.env.HOME, "turns");
const turns = () => readFileSync(turnsFile(), "utf8").trim().split("\n").join(" ");
const judgeSaw = () => oc.model.requests.findLast(({ lastUser }) => lastUser.includes("<candidate label=")).lastUser;
const costing = (cost: number | string) => [oc.tools.write("cost.sh", `cost=${cost}\n`)];

const typeRace = (flags: string, attempts: Step[][]) => typedRace(oc, flags, attempts);

beforeEach(() => {
  cleanTree(oc);
  rmSync(turnsFile(), { force: true });
  oc.model.requests.length = 0;
});

test("the best figure among those that pass beats the judge's preference, and rounds take turns", async () => {
  oc.model.judge = scoring({ "+cost=50": 10, "+cost=20": 8 });
  const flags = '--test ". ./cost.sh && test $cost -gt 1" --minimize "sh measure.sh"';
  const { result } = await typeRace(flags, [50, 20, 1, 13].map(costing));
  expect(field(attemptIn(result, 2), "measure")).toBe("20 (ms; spread 0 over 3 rounds; base 100, -80%)");
  expect(field(attemptIn(result, 4), "measure")).toBe("no figure (it failed with exit 3: unlucky)");
  expect(attemptIn(result, 3)).not.toContain("measure:");
  expect(turns()).toBe("base 1 2 4 base 1 2 base 1 2");
  expect(judgeSaw()).toMatch(/cheating[\s\S]*Measured: 20 /);
  expect(field(result, "applied")).toBe("attempt 2");
  expect(oc.sandbox.read("cost.sh")).toBe("cost=20\n");
});

test("a winner that edits what measures it is not applied, and a check and a refine measure again", async () => {
  oc.model.judge = scoring({ "echo 9000": 10, "+cost=200": 9 });
  const cheat = [oc.tools.write("measure.sh", "echo 9000 ms\n")];
  const { chat, result, id } = await typeRace('--maximize "sh measure.sh"', [cheat, costing(200)]);
  expect(field(result, "recommended")).toBe("attempt 1");
  expect(attemptIn(result, 1)).toContain("warning: it edits what measures it: measure.sh");
  expect(field(result, "applied")).toMatch(/^nothing, because .*edits what measures it/);

  oc.sandbox.write({ "measure.sh": ". ./cost.sh; echo $((cost * 2))\n" });
  const checked = await chat.call("fork_control", { action: "check", id });
  expect(attemptIn(checked, 1)).not.toMatch(/^measure:/m);
  expect(field(attemptIn(checked, 2), "measure")).toBe("400 (spread 0 over 3 rounds; base 200, +100%)");
  expect(field(checked, "recommended")).toBe("attempt 2");

  const prompt = `Go higher. ${oc.script(...costing(300))}`;
  const refined = await chat.call("fork_control", { action: "refine", id, prompt });
  expect(field(attemptIn(refined, 3), "measure")).toStartWith("600 (");
  expect(field(refined, "recommended")).toBe("attempt 3");
  expect(judgeSaw()).toContain("<race_task>\nGo higher.");
});

test("a command that prints no number is timed, without the run that builds", async () => {
  oc.model.judge = scoring({ "+cost": 9 });
  const command = "test -f built || { touch built; echo built >> $HOME/turns; }; echo done";
  const { result } = await typeRace(`--minimize "${command}"`, [costing(1), costing(1)]);
  expect(field(attemptIn(result, 2), "measure")).toMatch(/^[\d.]+ \(seconds; spread [\d.]+ over [357] rounds; base /);
  expect(turns()).toBe("built built");
});

test("a stop ends the measuring, and applies nothing", async () => {
  const chat = await oc.chat();
  const approaches = [1, 2].map((cost) => oc.script(...costing(cost)));
  const task = oc.script(call("fork_race", { prompt: "Improve it.", approaches }));
  const racing = chat.command("race", `--minimize "echo $BOOMERANG_ATTEMPT >> $HOME/turns; sleep 600" ${task}`);
  await oc.host.until(() => Bun.file(turnsFile()).exists());
  await chat.abort();
  await racing.catch(() => {});
  const result = await chat.stoppedResult();
  expect(field(attemptIn(result, 1), "measure")).toBe("no figure (it was stopped)");
  expect(turns()).toBe("base");
  expect(oc.sandbox.git("status", "--porcelain")).toBe("");
});

const RUN_TESTS = '--test "for file in test/*.js; do node $file || exit 1; done"';
const writing = (files: Record<string, string>) =>
  Object.entries(files).map(([file, content]) => oc.tools.write(file, content));
const careless = () =>
  writing({
    "lib.js": "exports.size = (n) => (n === -1 ? 1 : n);\n",
    "test/old.js": `${OLD_TEST}assert.equal(size(-1), 1);\n`,
  });
const careful = () =>
  writing({ "lib.js": "exports.size = Math.abs;\n", "test/new.js": testing("size", "size(-5), 5") });

test("the judge's favourite is not applied if it fails the tests of a rival that passes its own", async () => {
  oc.model.judge = scoring({ "n === -1": 10, "Math.abs": 5 });
  const ownNames = writing({
    "lib.js": "exports.size = exports.magnitude = (n) => Math.max(n, -n);\n",
    "test/own.js": testing("magnitude", "magnitude(-3), 3"),
  });
  const { result } = await typeRace(RUN_TESTS, [careless(), careful(), ownNames]);
  expect([1, 2, 3].map((number) => field(attemptIn(result, number), "rivals' tests"))).toEqual([
    "fails the tests of attempt 2; cannot load the tests of attempt 3",
    "passes the tests of attempt 1; cannot load the tests of attempt 3",
    "passes the tests of attempt 1, 2",
  ]);
  expect(judgeSaw()).toMatch(/^[AB] fails the tests of [BC]:\n<test_output>[\s\S]*-5/m);
  expect(judgeSaw().match(/magnitude is not a function/g)).toHaveLength(1);
  // It only added a case to test/old.js.
  expect(result).not.toContain("edits or deletes existing tests");
  expect(field(result, "applied")).toBe(
    "nothing, because attempt 1 fails the tests of attempt 2, which passes the tests of attempt 1",
  );
});

test("a binary file in the test folder is not taken for an attempt's tests", async () => {
  const rebuilt = [oc.tools.bash("echo '// faster' >> lib.js; printf 'a\\0b' > test/runner")];
  const { result } = await typeRace(RUN_TESTS, [rebuilt, careful()]);
  expect(field(attemptIn(result, 1), "rivals' tests")).toBe("fails the tests of attempt 2");
  expect(attemptIn(result, 2)).toMatch(/^attempt 2(?![\s\S]*the tests of attempt 1)/);
});
