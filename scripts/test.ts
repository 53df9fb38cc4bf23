// Runs the test files two at a time, each in a process of its own, and prints one total.
//   npm test            what needs no OpenCode, the core flow on both versions, and forks and races on 1.x
//   npm test -- --all   the whole end-to-end suite, the terminal UI and the fault suite, on both
//   npm test -- race    of all those, the files whose path holds a given word
// Each file's tests run in a shuffled order. SEED=<number> repeats one.
import { randomInt } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import pLimit from "p-limit";

const TEST_TIMEOUT_MS = 120_000;
const FILE_TIMEOUT_MS = 1_200_000;
const root = path.resolve(import.meta.dir, "..");
const words = process.argv.slice(2).filter((word) => word !== "--all");
const everything = process.argv.length > 2;

const seed = process.env.SEED ?? String(randomInt(2 ** 31));

const QUICK_ON_V1 = /^test\/e2e\/(permissions|context|change|race)\.test/;

function hostsFor(file: string): (1 | 2 | undefined)[] {
  if (!/^test\/(e2e\/|faults\/|ui\/terminal)/.test(file)) return [undefined];
  if (file === "test/e2e/core.test.ts") return [1, 2];
  if (!everything) return QUICK_ON_V1.test(file) ? [1] : [];
  // Where the host is not the subject, one will do, and 2.x is the quicker.
  if (readFileSync(path.join(root, file), "utf8").startsWith("// host: any")) return [2];
  return file.includes("/v1/") ? [1] : file.includes("/v2/") ? [2] : [1, 2];
}

async function runFile({ file, host }: { file: string; host?: number }) {
  const startedAt = performance.now();
  const flags = ["--timeout", String(TEST_TIMEOUT_MS), "--randomize", "--seed", seed];
  const child = Bun.spawn([process.execPath, "test", `./${file}`, ...flags], {
    cwd: root,
    env: { ...process.env, BOOMERANG_HOST: String(host ?? 1), NO_COLOR: "1" },
    stderr: "pipe",
    timeout: FILE_TIMEOUT_MS,
  });
  const output = (await Promise.all([child.stdout.text(), child.stderr.text()])).join("");
  const count = (word: string) => Number(new RegExp(`^ *(\\d+) ${word}$`, "m").exec(output)?.[1] ?? 0);
  // A file that crashes, or fails outside any test, is a failure too.
  const failed = count("fail") || ((await child.exited) === 0 ? 0 : 1);
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(0);
  console.log(
    `${failed ? "FAIL" : "ok  "} ${file}${host ? ` on ${host}.x` : ""} (${count("pass")} tests, ${seconds} s)`,
  );
  if (failed || count("skip")) console.log(output.replace(/^\(pass\).*\n/gm, ""));
  return { passed: count("pass"), failed, skipped: count("skip") };
}

const files = [...new Bun.Glob("test/**/*.test.ts").scanSync(root)]
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => words.length === 0 || words.some((word) => file.includes(word)))
  .sort((a, b) => statSync(path.join(root, b)).size - statSync(path.join(root, a)).size);
const jobs = files.flatMap((file) => hostsFor(file).map((host) => ({ file, host })));
// The slow ones go first, so that both cores are busy to the end.
jobs.sort((a, b) => Number(b.host !== undefined) - Number(a.host !== undefined));

console.log(`SEED=${seed}`);
const results = await pLimit(2).map(jobs, runFile);
const [passed, failed, skipped] = (["passed", "failed", "skipped"] as const).map((key) =>
  results.reduce((sum, result) => sum + result[key], 0),
);
console.log(`\n${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ""}`);
process.exit(failed > 0 || passed === 0 || (skipped > 0 && process.env.CI) ? 1 : 0);
