import { type Chat, HOST, OpenCode } from "../test/support/opencode.ts";
import { compareWithFloor, FLOOR_PLUGIN } from "./floors.ts";
import { timed } from "./report.ts";

/** Two processes of the same OpenCode differ by a few percent, which is as much as is being measured. */
const TURNS_A_PROCESS = 60;
const WARM_UP_TURNS = 20;
/** 2.x starts in a third of the time, so its starts vary more. */
const STARTS = HOST === 1 ? 8 : 12;

export async function benchOverhead(): Promise<void> {
  const [installed, idle, bare] = [undefined, FLOOR_PLUGIN, null].map((plugin) => new OpenCode({ plugin }));
  const start = (oc: OpenCode) => async () => {
    const elapsed = await timed(async () => {
      await oc.host.start();
      await (await oc.chat()).say("Hello.");
    });
    await oc.host.kill();
    return elapsed;
  };
  await compareWithFloor(
    "Start to first answer, against no plugin",
    { target: 1.05, rounds: STARTS },
    { ours: start(installed), floor: start(idle), theirs: start(bare) },
  );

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
  await compareWithFloor(
    "An ordinary turn with one tool call, against no plugin",
    { target: 1.02, rounds: 2 * TURNS_A_PROCESS, warmUps: 0 },
    { ours: turns(installed), floor: turns(idle), theirs: turns(bare) },
  );
  await Promise.all([installed, idle, bare].map((oc) => oc.stop()));
}
