import { execFile } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { call } from "../test/support/model.ts";
import { startOpenCode } from "../test/support/opencode.ts";
import { stopwatch } from "./forks.ts";
import { interleave, printRatio, timed } from "./report.ts";

/** Worktrees are reset in the background after a race. A person takes longer than this to review one. */
const SETTLE_MS = 4000;
/** How long the model takes to write its call after a typed `/race`. */
const THINKING_MS = 8000;

export async function benchRaces(): Promise<void> {
  const files = Object.fromEntries(
    Array.from({ length: 20_000 }, (_, index) => [
      `pkg${index % 200}/file${index}.ts`,
      `export const value = ${index};\n`,
    ]),
  );
  const oc = await startOpenCode({
    files,
    permission: { fork_race: "allow" },
    options: { race: { select: "manual", sandbox: "required" } },
  });
  const { sandbox } = oc;

  const race = async (typed: boolean) => {
    const chat = await oc.chat();
    await chat.say("Hello.");
    const attempts = [0, 1, 2].map(() => stopwatch(oc.tools.write("pkg0/file0.ts", "changed")));
    const everyoneBegun = Promise.withResolvers<void>();
    // No attempt goes on until all have begun, as a real model is far slower than this one.
    const approaches = attempts.map(({ step }) =>
      oc.script(async () => {
        const reply = step();
        if (attempts.every(({ at }) => at > 0)) everyoneBegun.resolve();
        await everyoneBegun.promise;
        return reply;
      }),
    );
    const called = stopwatch(call("fork_race", { prompt: "Go.", approaches }));
    if (typed)
      await chat.command(
        "race",
        oc.script(() => delay(THINKING_MS).then(called.step)),
      );
    else await chat.say(oc.script(called.step));
    if (!attempts.every(({ at }) => at > 0)) throw new Error(`The race failed: ${await chat.lastResult()}`);
    await delay(SETTLE_MS);
    return Math.max(...attempts.map(({ at }) => at)) - called.at;
  };
  const firstRace = async (typed: boolean) => {
    await oc.host.kill();
    rmSync(sandbox.data, { recursive: true, force: true });
    await oc.host.start();
    return race(typed);
  };
  const addWorktrees = async (): Promise<number> => {
    const folders = [1, 2, 3].map((number) => path.join(sandbox.base, `bare${number}`));
    const add = (folder: string) =>
      promisify(execFile)("git", ["worktree", "add", "-q", "--detach", folder], {
        cwd: sandbox.workspace,
        env: sandbox.env,
      });
    const elapsed = await timed(() => Promise.allSettled(folders.map(add)));
    const made = folders.filter((folder) => existsSync(path.join(folder, ".git")));
    for (const folder of made) sandbox.git("worktree", "remove", "--force", folder);
    await delay(SETTLE_MS);
    // Now and then one of them reads another's half-written record, and gives up.
    if (made.length === 0) throw new Error("git made no worktree.");
    return made.length === folders.length ? elapsed : addWorktrees();
  };
  for (const [typed, who, firstTarget, repeatTarget] of [
    [true, "Typed `/race`", 1, 0.35],
    [false, "The agent's own race", 5, 0.5],
  ] as const) {
    const first = await interleave(3, () => firstRace(typed), addWorktrees, 0);
    printRatio(`${who} on 20,000 files, the first time, against three \`git worktree add\``, first, firstTarget);
    printRatio(
      `${who}, a repeat, against the same`,
      await interleave(5, () => race(typed), addWorktrees, 0),
      repeatTarget,
    );
  }
  await oc.stop();
}
