// The plugin on stand-ins for the Anthropic, OpenAI and Gemini APIs, through OpenCode's own providers.
import { afterAll, describe, expect, test } from "bun:test";
import pLimit from "p-limit";
import { call, type ModelRequest, type Step } from "../support/model.ts";
import { field, HOST } from "../support/opencode.ts";
import { ERRORS } from "../support/providers/errors.ts";
import { cachedShare, inputCost, MODELS, type Provider } from "../support/providers/index.ts";
import { IMAGE } from "../support/samples.ts";
import { useOpenCode } from "../support/suite.ts";

/** Two of these are about 19,000 tokens as a model is sent them. */
const source = (name: string) =>
  Array.from(
    { length: 480 },
    (_, line) => `export const ${name}${line} = "the words of one more line in a long file";`,
  ).join("\n");
const FILES = ["a.ts", "b.ts"];
const RETIRED = "openai/gpt-5.1";
const SECRET = "hunter2pw";

const oc = useOpenCode({
  standIns: true,
  snapshots: false,
  files: {
    "a.ts": source("a"),
    "b.ts": source("b"),
    "AGENTS.md": "Use tabs.\n",
    ".agents/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n",
  },
  env: { OPENCODE_DISABLE_EXTERNAL_SKILLS: "0" },
  options: { fallback: [RETIRED, MODELS.google, MODELS.anthropic], race: { select: "manual" } },
  permission: { fork_race: "allow" },
  agents: { reader: { mode: "primary", permission: { edit: { "*": "allow", "*a.ts": "deny" } } } },
});
oc.model.outages.set(RETIRED, ERRORS.openai.retired);

afterAll(() => {
  expect(oc.model.requests.flatMap(({ fault }) => fault ?? [])).toEqual([]);
});

/** In the order in which they arrived. */
const firstRequests = (marks: string[]) =>
  oc.model.requests.filter(({ script = "", step }) => marks.includes(script) && step === 0);
/** BOOMERANG_FIGURES=1 prints the figures of docs/benchmarks.md. */
const note = (what: string, ...figures: number[]) =>
  process.env.BOOMERANG_FIGURES && console.log(`${what}: ${figures.map((one) => one.toFixed(3)).join(" ")}`);

const SIGNATURES = { anthropic: '"signature"', openai: '"encrypted_content"', google: '"thoughtSignature"' };

/** A request's bytes, with its messages last and left open, and without the breakpoints that move along with its end. */
function wireOf({ body: { messages, input, contents, system, instructions, systemInstruction, tools } }: ModelRequest) {
  const wire = [tools, system, instructions, systemInstruction, messages ?? input ?? contents];
  return JSON.stringify(wire, (key, value) => (key === "cache_control" ? undefined : value)).slice(0, -2);
}

/** Unique words, so that no earlier test's request is in the cache. */
async function chatOn(model: string) {
  const chat = await oc.chat();
  await chat.say(`This is ${chat.id}. ${oc.script(oc.tools.read("AGENTS.md"), "Read it.")}`, {
    model,
    variant: "high",
  });
  return chat;
}

describe.each(Object.entries(MODELS))("%s", (provider, model) => {
  const using = { model, variant: "high" };

  test.concurrent("a full fork and a side chat read their parent's request from the cache, and so does a follow-up", async () => {
    const chat = await chatOn(model);
    await chat.say(oc.script(oc.tools.read("a.ts"), "Read it."), { ...using, attachments: [IMAGE] });
    const [task, followUp, question] = [
      oc.script(oc.tools.bash("true"), "Done."),
      oc.script("More."),
      oc.script("Aside."),
    ];
    const result = await chat.call("fork_session", { prompt: task, context: "full" }, using);
    expect(field(result, "status")).toBe("done");
    await chat.call("fork_session", { prompt: followUp, resume: field(result, "task_id") }, using);
    await chat.command("side", question, using);
    await oc.model.reached(question);
    const requests = firstRequests([task, followUp, question]);
    note(`${provider} full, follow-up, side`, ...requests.map(cachedShare));
    for (const request of requests) expect(cachedShare(request)).toBeGreaterThan(0.9);
    if (provider === "openai" && HOST === 1) expect(requests[0].headers.get("session-id")).toBe(chat.id);
  });

  test.concurrent("a fold is written from the cache, and keeps the bytes and the thinking before it, as does an unfold", async () => {
    const chat = await chatOn(model);
    const turn = async (...steps: Step[]) => {
      const mark = oc.script(...steps, "Done.");
      await chat.say(mark, using);
      return oc.model.reached(mark, steps.length);
    };
    await turn(oc.tools.read("a.ts"));
    const kept = await turn();
    const unfolded = await turn(oc.tools.read("b.ts"));
    const keep = oc.script("It read b.ts.");
    await chat.command("fold", keep, using);
    const folded = await turn(oc.tools.bash("true"));
    await chat.command("unfold", "", using);
    const restored = await turn(oc.tools.bash("true"));
    const [summarising, first] = firstRequests([keep, folded.script ?? ""]);
    note(`${provider} fold, next request`, cachedShare(summarising), cachedShare(first));
    for (const request of [summarising, first]) expect(cachedShare(request)).toBeGreaterThan(0.9);
    expect(wireOf(kept)).toContain(SIGNATURES[provider]);
    expect(wireOf(folded)).toStartWith(wireOf(kept));
    expect(wireOf(folded)).not.toContain("export const b1 ");
    expect(wireOf(restored)).toStartWith(wireOf(unfolded));
    expect([summarising, folded, restored].map(({ droppedThoughts = 0 }) => droppedThoughts)).toEqual([0, 0, 0]);
  });

  test.concurrent("a full fork that falls back takes its context along, redacted, in a form that the next provider takes", async () => {
    const chat = await oc.chat();
    const secret = `DATABASE_URL=postgres://app:${SECRET}@db/x`;
    await chat.say(oc.script({ thinking: `It is ${secret}`, ...oc.tools.bash(`echo ${secret}`) }, "Seen."), using);
    const refusal = ERRORS[provider as keyof typeof ERRORS].badKey;
    const task = oc.script(oc.tools.bash("true"), (request) => (request.model === model ? refusal : "Done."));
    const result = await chat.call("fork_session", { prompt: task, context: "full" }, using);
    expect(field(result, "status")).toBe("done");
    const moved = oc.model.requestsFor(task).filter((request) => request.model !== model);
    expect(moved[0].model).toBe(RETIRED);
    for (const { body, model: next } of moved)
      if (!next.startsWith(provider)) expect(JSON.stringify(body)).not.toContain(SECRET);
  });

  test("forks that start together pay once for their files", async () => {
    const chat = await chatOn(model);
    const tasks = [oc.script("One."), oc.script("Two."), oc.script("Three.")];
    const calls = tasks.map((prompt) => ({ name: "fork_session", input: { prompt, files: FILES } }));
    await chat.say(oc.script({ calls }), using);
    const shares = firstRequests(tasks).map(cachedShare);
    note(`${provider} together`, ...shares);
    expect(shares.map((share) => share > 0.9)).toEqual([false, true, true]);
  });

  test.each(["compact", "full"])(
    "attempts with %s context pay once for their files, and keep their cache",
    async (context) => {
      const chat = await chatOn(model);
      const approaches = [1, 2, 3].map((n) => oc.script(oc.tools.bash(`echo ${n} > made.txt`), "Made it."));
      const result = await chat.call("fork_race", { prompt: "Improve it.", approaches, files: FILES, context }, using);
      const requests = firstRequests(approaches);
      const shares = requests.map(cachedShare);
      note(`${provider} ${context} race, cost`, ...shares, inputCost(requests) / inputCost(requests.slice(0, 1)));
      expect(shares.map((share) => share > 0.9)).toEqual([false, true, true]);
      expect(inputCost(requests) / inputCost(requests.slice(0, 1))).toBeLessThan(1.4);

      const followUp = oc.script("Changed nothing.");
      await chat.call("fork_session", { prompt: followUp, resume: field(result, "task_id") }, using);
      const [again] = firstRequests([followUp]);
      note(`${provider} ${context} follow-up`, cachedShare(again));
      expect(cachedShare(again)).toBeGreaterThan(0.9);
      expect(again.droppedThoughts ?? 0).toBe(0);
    },
  );
});

test("a full attempt keeps its cache and its thinking across a restart, though the chat's instructions changed", async () => {
  const using = { model: MODELS.anthropic, variant: "high" };
  const chat = await chatOn(using.model);
  const prompt = oc.script(oc.tools.bash("echo 1 > made.txt"), "Made it.");
  const isolate = () => {
    oc.sandbox.write({ "AGENTS.md": "Use spaces.\n" });
    return call("fork_session", { prompt, context: "full", isolate: true });
  };
  await chat.say(oc.script(isolate), using);
  const resume = field(await chat.lastResult(), "task_id");
  await oc.restart();
  const followUp = oc.script("Changed nothing.");
  await chat.call("fork_session", { prompt: followUp, resume }, using);
  const requests = firstRequests([prompt, followUp]);
  note("isolated, after a restart", ...requests.map(cachedShare));
  expect(requests.map((request) => [cachedShare(request) > 0.85, request.droppedThoughts])).toEqual([
    [true, 0],
    [true, 0],
  ]);
});

test("on a model that drops earlier thinking, a full fork from the middle of a turn misses that turn's cache", async () => {
  const task = oc.script("Done.");
  const turn = oc.script(oc.tools.read("a.ts"), call("fork_session", { prompt: task, context: "full" }));
  await (await oc.chat()).say(turn, { model: "anthropic/claude-sonnet-4-5", variant: "high" });
  const share = cachedShare(await oc.model.reached(task));
  note("Sonnet 4.5 in mid-turn", share);
  expect(share).toBeLessThan(0.9);
});

test("compacting a full fork sends no signed thinking that redaction has changed", async () => {
  const using = { model: MODELS.anthropic, variant: "high" };
  const chat = await oc.chat();
  await chat.say(
    oc.script({ thinking: `It is postgres://app:${SECRET}@db/x`, ...oc.tools.bash("true") }, "Seen."),
    using,
  );
  const result = await chat.call("fork_session", { prompt: oc.script("Done."), context: "full" }, using);
  const before = oc.model.requests.length;
  await oc.host.compact(field(result, "task_id"), MODELS.anthropic);
  expect(oc.model.requests.slice(before)).toMatchObject([
    { model: MODELS.anthropic, all: expect.stringContaining("Seen.") },
  ]);
});

test("a refused patch names its files", async () => {
  const patchText = "*** Begin Patch\n*** Add File: new.ts\n+made\n*** Delete File: a.ts\n*** End Patch";
  const steps = [call(HOST === 1 ? "apply_patch" : "patch", { patchText }), "Refused."];
  const { result } = await oc.fork(steps, {}, { model: MODELS.openai, agent: "reader" });
  expect(result).toContain("patch: new.ts, a.ts");
});

describe("errors", () => {
  const BRIEF = /^(rateLimit|overloaded)/;
  /** A chat's fallback is a handoff, which takes longer, so it gets one error of each kind. */
  const IN_CHATS = /^(google rateLimit|openai (rateLimitWithLink|badTool)|anthropic extraUsage|google expiredKey)$/;
  const rows = Object.entries(ERRORS).flatMap(([provider, errors]) =>
    Object.entries(errors).map(([name, error]) => {
      const remedy = BRIEF.test(name) ? "wait" : name === "badTool" ? "stay" : "move";
      return { name: `${provider} ${name}`, model: MODELS[provider as Provider], remedy, error };
    }),
  );

  /** `ask` must resolve when the session rests. */
  async function remedyFor(
    { name, model, remedy, error }: (typeof rows)[number],
    ask: (mark: string) => Promise<unknown>,
  ) {
    let tries = 0;
    const mark = oc.script((request) =>
      request.model === model && (tries++ === 0 || remedy !== "wait") ? error : "Done.",
    );
    await ask(mark);
    if (remedy === "move")
      await oc.model.waitFor((one) => one.script === mark && ![model, RETIRED].includes(one.model));
    const moved = oc.model.requestsFor(mark).some((request) => request.model !== model);
    // After a third failure any model is left, whatever the error.
    return `${name}: ${moved ? (tries < 3 ? "move" : "move late") : tries > 1 ? "wait" : "stay"}`;
  }

  const expected = ({ name, remedy }: (typeof rows)[number]) => `${name}: ${remedy}`;
  const limit = pLimit(12);

  test.concurrent("a fork waits each out, moves on past a retired model, or fails", async () => {
    const inFork = (row: (typeof rows)[number]) =>
      remedyFor(row, async (prompt) => (await oc.chat()).call("fork_session", { prompt, model: row.model }));
    expect(await limit.map(rows, inFork)).toEqual(rows.map(expected));
  }, 180_000);

  test.concurrent("so does a chat", async () => {
    const some = rows.filter(({ name }) => IN_CHATS.test(name));
    const inChat = (row: (typeof rows)[number]) =>
      remedyFor(row, async (text) => (await oc.chat()).say(text, { model: row.model }));
    expect(await limit.map(some, inChat)).toEqual(some.map(expected));
  }, 180_000);
});
