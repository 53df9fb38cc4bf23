import type { DriverV1 } from "../test/support/driver-v1.ts";
import { call, type ModelRequest, type Reply } from "../test/support/model.ts";
import { type Chat, HOST, type OpenCode, startOpenCode } from "../test/support/opencode.ts";
import { importChat, makeChat } from "./chats.ts";
import { interleave, printRatio, printRow } from "./report.ts";

const FILES = Array.from({ length: 10 }, (_, index) => `src/file${index}.ts`);
const files = Object.fromEntries(
  FILES.map((name) => [name, "export const value = compute(input, options);\n".repeat(100)]),
);

/** A step that notes when it was reached. */
export function stopwatch(reply: Reply | string = "Done.") {
  const watch = {
    at: Number.NaN,
    step: () => {
      watch.at = performance.now();
      return reply;
    },
  };
  return watch;
}

/** From the parent's model calling the tool to its getting the result. */
async function roundTrip(oc: OpenCode, chat: Chat, reply: Reply, expected: string): Promise<number> {
  const called = stopwatch(reply);
  let elapsed = Number.NaN;
  await chat.say(
    oc.script(called.step, ({ results }) => {
      if (results.every((result) => result.includes(expected))) elapsed = performance.now() - called.at;
      return "Done.";
    }),
  );
  if (Number.isNaN(elapsed)) throw new Error(`A call failed: ${await chat.lastResult()}`);
  return elapsed;
}

export async function benchRoundTrips(): Promise<void> {
  const oc = await startOpenCode({ files });
  oc.model.recording = false;
  const task = oc.script("The answer.");
  const fork = call("fork_session", { prompt: task, files: FILES });
  const delegate = oc.tools.delegate("general", `${FILES.map((name) => `@${name}`).join(" ")} ${task}`);
  const compare = (chat: Chat, rounds: number, ours: Reply, theirs: Reply) =>
    interleave(
      rounds,
      () => roundTrip(oc, chat, ours, "The answer."),
      () => roundTrip(oc, chat, theirs, "The answer."),
      2,
    );
  // 2.x's `subagent` loads no files, so there the fork is given none either.
  const [what, ours, theirs, target] =
    HOST === 1
      ? ["ten files", fork, delegate, 1.25]
      : ["no files", call("fork_session", { prompt: task }), oc.tools.delegate("general", task), 1.15];
  for (const count of [200, 2000]) {
    const times = await compare(await makeChat(oc, count), 21, ours, theirs);
    printRatio(`Compact fork with ${what}, ${count} messages, against \`task\``, times, target);
  }
  // The host takes identical calls for a loop, and asks about them.
  const tenOf = (one: (prompt: string) => Reply): Reply => ({
    calls: FILES.flatMap((name) => one(`${name} ${task}`).calls ?? []),
  });
  const plain = [
    tenOf((prompt) => call("fork_session", { prompt })),
    tenOf((prompt) => oc.tools.delegate("general", prompt)),
  ];
  printRatio(
    "Ten forks at once, against ten `task` calls",
    await compare(await oc.chat(), 21, plain[0], plain[1]),
    1.25,
  );
  await oc.stop();
}

const asSent = ({ body }: ModelRequest) => JSON.stringify([body.tools, body.messages]);

function sharedPrefix(parent: ModelRequest, child: ModelRequest): number {
  const [before, after] = [asSent(parent), asSent(child)];
  let length = 0;
  while (length < before.length && before[length] === after[length]) length++;
  return length / before.length;
}

export async function benchFullContext(): Promise<void> {
  const oc = await startOpenCode({ files }, 1);
  oc.model.recording = false;
  const long = importChat(oc, 2000);
  const ours = async () => {
    const begun = stopwatch();
    const called = stopwatch(call("fork_session", { prompt: oc.script(begun.step), context: "full" }));
    await long.say(oc.script(called.step));
    return begun.at - called.at;
  };
  const theirs = async () => {
    const [begun, startedAt] = [stopwatch(), performance.now()];
    const { data } = await (oc.host as DriverV1).client.session.fork({ sessionID: long.id }, { throwOnError: true });
    await oc.host.prompt(data.id, oc.script(begun.step));
    return begun.at - startedAt;
  };
  printRatio(
    "Start of a full fork, 2000 messages, against `session.fork` and a prompt",
    await interleave(3, ours, theirs, 0),
    0.1,
  );

  oc.model.recording = true;
  const chat = importChat(oc, 200);
  const [task, question] = [oc.script("Done."), oc.script("Done.")];
  const parent = oc.script(call("fork_session", { prompt: task, context: "full" }));
  await chat.say(parent);
  await chat.command("btw", question);
  const [first, last, forked, aside] = await Promise.all(
    [parent, parent, task, question].map((mark, index) => oc.model.reached(mark, Number(index === 1))),
  );
  const shares = [sharedPrefix(first, forked), sharedPrefix(last, aside)];
  const [forkShare, sideShare] = shares.map((share) => `${(share * 100).toFixed(3)}%`);
  printRow(
    "Share of the parent's request reused as a prefix, 200 messages",
    `full fork ${forkShare}, side chat ${sideShare}`,
    "≥ 99%",
    Math.min(...shares) >= 0.99,
  );

  const sizeOf = (pattern: RegExp) =>
    Buffer.byteLength(JSON.stringify(first.body.tools?.filter((tool) => pattern.test(tool.function.name))));
  const [four, builtIn] = [sizeOf(/^(fork_|read_session)/), sizeOf(/^task$/)];
  printRow("The four tool definitions, against `task`'s", `${four} B / ${builtIn} B`, "smaller", four < builtIn);
  await oc.stop();
}
