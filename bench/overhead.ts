import { npmEnvironment, packedSpec } from "../test/support/install.ts";
import { type Chat, HOST, OpenCode } from "../test/support/opencode.ts";
import { interleave, printRatio, timed } from "./report.ts";

/** Two processes of the same OpenCode differ by a few percent, which is as much as is being measured. */
const TURNS_A_PROCESS = 60;
const WARM_UP_TURNS = 20;
/** 2.x starts in a third of the time, so its starts vary more. */
const STARTS = HOST === 1 ? 12 : 30;

export async function benchOverhead(): Promise<void> {
  const [installed, bare] = [new OpenCode(), new OpenCode({ plugin: null })];
  const start = (oc: OpenCode) => async () => {
    const elapsed = await timed(async () => {
      await oc.host.start();
      await (await oc.chat()).say("Hello.");
    });
    await oc.host.kill();
    return elapsed;
  };
  printRatio("Start to first answer, against no plugin", await interleave(STARTS, start(installed), start(bare)), 1.05);
  if (HOST === 2) {
    // Of a plugin that is named by its folder, 2.x first reads every file that it could ever import.
    const packed = new OpenCode({ plugin: `opencode-boomerang@${packedSpec()}`, env: npmEnvironment() });
    printRatio("The same, installed from a tarball", await interleave(STARTS, start(packed), start(bare)), 1.05);
    await packed.stop();
  }

  const turns = (oc: OpenCode) => {
    oc.model.recording = false;
    const script = oc.script(oc.tools.read(oc.sandbox.path("README.md")), "Read it.");
    let chat: Chat;
    let count = 0;
    return async () => {
      if (count % TURNS_A_PROCESS === 0) {
        await oc.restart();
        chat = await oc.chat();
        for (let turn = 0; turn < WARM_UP_TURNS; turn++) await chat.say(script);
      }
      if (count++ % 10 === 0) chat = await oc.chat();
      return timed(() => chat.say(script));
    };
  };
  printRatio(
    "An ordinary turn with one tool call, against no plugin",
    await interleave(5 * TURNS_A_PROCESS, turns(installed), turns(bare), 0),
    1.03,
  );
  await Promise.all([installed.stop(), bare.stop()]);
}
