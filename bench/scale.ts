import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { median } from "../src/race/verdict/figures.ts";
import { call } from "../test/support/model.ts";
import { type Chat, startOpenCode } from "../test/support/opencode.ts";
import { Sandbox } from "../test/support/sandbox.ts";
import { importChat } from "./chats.ts";
import { stopwatch } from "./forks.ts";
import { interleave, printRatio, printRow, timed } from "./report.ts";

function extraMemory(job: string, root: string, argument: string): number {
  const run = () =>
    Number(execFileSync(process.execPath, [path.join(import.meta.dir, "memory-job.ts"), job, root, argument]));
  return median([run(), run(), run()]);
}

export async function benchLongChats(): Promise<void> {
  const oc = await startOpenCode({}, 1);
  oc.model.recording = false;
  const [large, small] = [importChat(oc, 2000, 33_000), importChat(oc, 200, 33_000)];
  const handOff = (chat: Chat) => () => timed(() => chat.command("handoff", ""));
  printRatio("Handoff of a 32 MB chat, against a 3.2 MB one", await interleave(5, handOff(large), handOff(small)), 12);

  const search = (chat: Chat) => async () => {
    oc.host.toasts.length = 0;
    await chat.command("handoff", "");
    const [, id] = /\((ses_\w+)\)/.exec(await oc.toast("Carrying on")) ?? [];
    const [called, returned] = [stopwatch(call("read_session", { query: "value0 =" })), stopwatch()];
    await oc.host.prompt(id, oc.script(called.step, returned.step));
    return returned.at - called.at;
  };
  printRatio("`read_session` search of the same two", await interleave(5, search(large), search(small)), 12);

  for (const job of ["handoff", "search"]) {
    const growth = ["3.2", "32", "320"].map((megabytes) => extraMemory(job, oc.sandbox.base, megabytes));
    const figures = growth.map((megabytes) => `+${megabytes.toFixed(0)} MB`).join(", ");
    printRow(`Our own memory in a ${job} of 3.2, 32 and 320 MB`, figures, "flat", growth[2] < growth[1] + 20);
  }
  await oc.stop();
}

export function benchFileContext(): void {
  const sandbox = new Sandbox({}, { git: false });
  const megabyte = `${"x".repeat(63)}\n`.repeat(16_384);
  for (let count = 0; count < 1024; count++) appendFileSync(sandbox.path("huge.log"), megabyte);
  for (let folder = 0; folder < 500; folder++) {
    mkdirSync(sandbox.path(`tree/${folder}`), { recursive: true });
    for (let file = 0; file < 200; file++) writeFileSync(sandbox.path(`tree/${folder}/${file}.ts`), "x\n");
  }
  for (const [measure, name] of [
    ["A 1 GB file as context", "huge.log"],
    ["A glob over 100,000 files as context", "tree/**/*.ts"],
  ]) {
    const growth = extraMemory("files", sandbox.workspace, name);
    printRow(measure, `+${growth.toFixed(0)} MB`, "under 50 MB", growth < 50);
  }
  sandbox.remove();
}
