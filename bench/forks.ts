import type { RawMessage, RawSession } from "../src/host/v2/api.ts";
import type { DriverV1 } from "../test/support/driver-v1.ts";
import type { DriverV2 } from "../test/support/driver-v2.ts";
import { call, type ModelRequest, type Reply } from "../test/support/model.ts";
import { Chat, HOST, type OpenCode, startOpenCode } from "../test/support/opencode.ts";
import { type Files, PROJECT } from "../test/support/sandbox.ts";
import { importChat } from "./chats.ts";
import { compareWithFloor, FLOOR_PLUGIN } from "./floors.ts";
import { interleave, printRatio, printRow } from "./report.ts";

type Transfer = { info: RawSession; messages: RawMessage[] };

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

/** A chat of one turn, exported and imported again with that turn repeated. */
export async function makeLongChat(oc: OpenCode, count: number): Promise<Chat> {
  if (HOST === 1) return importChat(oc, count);
  const [host, seed] = [oc.host as DriverV2, await oc.chat()];
  await seed.say("Now look at part 0, please.");
  const { data } = await host.request<{ data: Transfer }>("GET", `experimental/session/${seed.id}/export`);
  const messages = Array.from({ length: count / 2 }, (_, turn) =>
    data.messages.map((message, index) => ({
      ...message,
      ...(message.type === "user" && { text: `Now look at part ${turn}, please.` }),
      id: `msg_${(turn * 10 + index).toString(16).padStart(12, "0")}${seed.id.slice(-14)}`,
    })),
  ).flat();
  const info = { ...data.info, id: `${seed.id}long` };
  await host.request("POST", "experimental/session/import", { info, messages, location: data.info.location });
  return new Chat(oc, info.id);
}

async function startWithFloor(workspace: Files): Promise<OpenCode> {
  const options = { child: true };
  const config =
    HOST === 1 ? { plugin: [PROJECT, [FLOOR_PLUGIN, options]] } : { plugins: [{ package: FLOOR_PLUGIN, options }] };
  const oc = await startOpenCode({ files: workspace, config });
  oc.model.recording = false;
  return oc;
}

/** Each side makes one call for each prompt. */
function compare(
  oc: OpenCode,
  chat: Chat,
  measure: string,
  target: number,
  prompts: () => string[],
  { preloaded = [], readsChat = false }: { preloaded?: string[]; readsChat?: boolean } = {},
): Promise<void> {
  const side = (one: (prompt: string) => Reply) => () =>
    roundTrip(oc, chat, { calls: prompts().flatMap((prompt) => one(prompt).calls ?? []) }, "The answer.");
  return compareWithFloor(
    `${measure}, against \`task\``,
    { target, rounds: 21, warmUps: 2 },
    {
      ours: side((prompt) => call("fork_session", { prompt, files: preloaded })),
      floor: side((prompt) => call("least_fork", { prompt, readsChat })),
      theirs: side((prompt) =>
        oc.tools.delegate("general", [...preloaded.map((name) => `@${name}`), prompt].join(" ")),
      ),
    },
  );
}

export async function benchRoundTrips(): Promise<void> {
  const oc = await startWithFloor(files);
  const task = oc.script("The answer.");
  // 2.x's `subagent` loads no files, so there the fork is given none either.
  const [what, preloaded] = HOST === 1 ? ["ten files", FILES] : ["no files", []];
  for (const count of [0, 200, 2000]) {
    const [chat, size] = count ? [await makeLongChat(oc, count), `${count} messages`] : [await oc.chat(), "new chat"];
    const target = HOST === 2 && count === 2000 ? 1.25 : 1.15;
    await compare(oc, chat, `Compact fork with ${what}, ${size}`, target, () => [task], { preloaded });
    if (HOST === 2 && count === 2000)
      await compare(oc, chat, "The same, with a floor that reads the chat", target, () => [task], { readsChat: true });
  }
  // The host takes identical calls for a loop, and asks about them.
  await compare(oc, await oc.chat(), "Ten forks at once", 1.15, () => FILES.map((name) => `${name} ${task}`));
  await oc.stop();
}

export async function benchEditingForks(): Promise<void> {
  const many = Array.from({ length: 20_000 }, (_, index) => [
    `src/${index % 200}/${index}.ts`,
    `export const n = ${index};\n`,
  ]);
  const oc = await startWithFloor(Object.fromEntries(many));
  const file = oc.sandbox.path("src/0/0.ts");
  let edits = 0;
  const steps = {
    "only reads": () => oc.tools.read(file),
    "edits a file": () => oc.tools.write(file, `export const n = ${++edits};\n`),
    "edits a file by shell": () => oc.tools.bash(`echo ${++edits} >> src/0/0.ts`),
    "edits a file by a program": () => oc.tools.bash(`node -e 'fs.appendFileSync("src/0/0.ts", "${++edits}")'`),
  };
  for (const [what, step] of Object.entries(steps)) {
    const task = oc.script(step, "The answer.");
    await compare(oc, await oc.chat(), `A fork that ${what}, 20,000 files`, 1.15, () => [task]);
  }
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
