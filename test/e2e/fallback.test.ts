import { beforeEach, expect, test } from "bun:test";
import { call, gate, refuse, STALL } from "../support/model.ts";
import { field, HOST } from "../support/opencode.ts";
import { attemptIn, race } from "../support/races.ts";
import { IMAGE } from "../support/samples.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  options: { fallback: ["absent/model", "alpha/other", "beta/main", "gamma/main"], race: { select: "manual" } },
  permission: { fork_race: "allow" },
  snapshots: false,
});
const AN_HOUR = refuse(429, "Slow down", { "retry-after": "3600" });
const AT_ONCE = { "retry-after-ms": "1" };
const modelsFor = (mark: string) => oc.model.requestsFor(mark).map(({ model }) => model);
const handoffs = async () => (await oc.host.sessions()).filter(({ title }) => title.startsWith("Handoff"));

const { summary } = oc.model;
beforeEach(() => {
  oc.model.summary = summary;
  oc.model.outages.clear();
  oc.host.toasts.length = 0;
});

test("a fork told to wait an hour goes on from where it stopped, one step along the chain, with its context redacted", async () => {
  const chat = await oc.chat();
  await chat.say("Use DATABASE_URL=postgres://app:hunter2pw@db/x");
  const task = oc.script(
    ({ model }) => (model === "beta/main" ? "Finished elsewhere." : oc.tools.bash("echo once >> ran.txt")),
    AN_HOUR,
  );
  const result = await chat.call("fork_session", { prompt: task, context: "full", model: "alpha/other" });
  expect(field(result, "status")).toBe("done");
  expect(result).toContain("Finished elsewhere.");
  expect(field(result, "fallback")).toContain("switched from alpha/other to beta/main: Slow down");
  expect(modelsFor(task)).toEqual(["alpha/other", "alpha/other", "beta/main"]);
  const [first, , moved] = oc.model.requestsFor(task);
  expect([first.all.includes("hunter2pw"), moved.all.includes("hunter2pw")]).toEqual([true, false]);
  expect(moved.body.messages.filter(({ role }) => role === "tool")).toHaveLength(1);
  expect(oc.sandbox.read("ran.txt")).toBe("once\n");
});

test("a provider that stays down is left, while a brief rate limit is waited out", async () => {
  oc.model.outages.set("alpha/other", refuse(503, "Down", { "retry-after-ms": "200" }));
  const down = await oc.fork(["Fine."], { model: "alpha/other" });
  expect(field(down.result, "model")).toBe("beta/main");
  let refusals = 0;
  const brief = await oc.fork([() => (refusals++ === 0 ? refuse(429, "Busy", AT_ONCE) : "Fine.")]);
  expect(modelsFor(brief.task)).toEqual(["alpha/main", "alpha/main"]);
  expect(field(brief.result, "status")).toBe("done");
});

test("when every model refuses a fork, each is tried once and each cause is listed", async () => {
  oc.model.outages.set("alpha/other", refuse(402, "No credit"));
  oc.model.outages.set("beta/main", refuse(401, "Bad key"));
  oc.model.outages.set("gamma/main", AN_HOUR);
  const { result, task } = await oc.fork(["Never said."], { model: "alpha/other" });
  expect(field(result, "status")).toBe("failed");
  expect(field(result, "cause")).toMatch(
    /alpha\/other: No credit.*absent\/model: not connected.*beta\/main: Bad key.*gamma\/main: Slow down/,
  );
  expect(modelsFor(task)).toEqual(["alpha/other", "beta/main", "gamma/main"]);
});

test("an attempt falls back too", async () => {
  oc.model.outages.set("beta/main", refuse(402, "No credit"));
  const { result } = await race(oc, [[oc.tools.write("a.txt", "a")], ["Nothing."]], {
    models: ["beta/main", "alpha/main"],
  });
  expect(attemptIn(result, 1)).toMatch(
    /status: done[\s\S]*a\.txt[\s\S]*fallback: switched from beta\/main to alpha\/other/,
  );
});

test("a main chat is handed off, and its request is sent again with its attachments, agent and finished calls", async () => {
  const before = new Set((await handoffs()).map(({ id }) => id));
  const chat = await oc.chat([{ permission: "bash", pattern: "touch *", action: "deny" }]);
  const request = oc.script(
    ({ model }) => oc.tools.bash(model === "alpha/main" ? "echo first-step" : "touch forbidden.txt"),
    ({ model }) => (model === "alpha/main" ? AN_HOUR : "Answered elsewhere."),
  );
  await chat.say(`Look at this. ${request}`, { agent: "plan", attachments: [IMAGE] });
  const { lastUser } = await oc.model.waitFor(
    ({ script, model, step }) => script === request && model === "alpha/other" && step === 1,
  );
  expect(lastUser).toMatch(/echo first-step → exit 0[\s\S]*<\/handoff>[\s\S]*Look at this.[\s\S]*\[image_url\]/);
  await oc.toast("Carrying on with alpha/other");
  expect((await handoffs()).filter(({ id }) => !before.has(id))).toMatchObject([{ agent: "plan" }]);
  expect(oc.sandbox.read("forbidden.txt")).toBeUndefined();
  expect(oc.host.isBusy(chat.id)).toBe(false);
});

async function startInBackground(chat, answer) {
  const pause = gate(answer);
  await chat.call("fork_session", { prompt: oc.script(pause.step), background: true, model: "gamma/main" });
  await pause.reached;
  return pause;
}

test("after a fallback a background result follows the user, redacted, unless they take the old chat up again", async () => {
  const chat = await oc.chat();
  const first = await startInBackground(chat, "The first found postgres://app:hunter2pw@db/x");
  const second = await startInBackground(chat, "The second is done.");
  oc.model.outages.set("alpha/main", refuse(402, "No credit"));
  await chat.say(oc.script("Moved."));
  await oc.toast("Carrying on with alpha/other");
  first.open();
  const { model, lastUser } = await oc.model.waitFor(({ lastUser }) => lastUser.includes("The first found"));
  expect(model).toBe("alpha/other");
  expect(lastUser).toContain("Its ids work here too");
  expect(lastUser).not.toContain("hunter2pw");

  oc.model.outages.clear();
  await chat.say("I am back, with credit.");
  second.open();
  await chat.received("The second is done.");
  expect(JSON.stringify(await chat.messages())).not.toContain("The first found");
});

test.each([
  ["is refused", refuse(402, "No credit")],
  ["is told to wait", AN_HOUR],
])(
  "a result that is waiting when the chat %s joins the same new chat, and the request is not lost",
  async (name, refusal) => {
    const before = (await handoffs()).length;
    const chat = await oc.chat();
    const fork = await startInBackground(chat, `Waited while it ${name}.`);
    const turn = gate(refusal);
    const request = oc.script((sent) => (sent.model === "alpha/main" ? turn.step(sent) : "Moved."));
    const saying = chat.say(request);
    await turn.reached;
    fork.open();
    await oc.toast("Fork done");
    oc.model.outages.set("alpha/main", refusal);
    turn.open();
    await saying;
    const moved = (text) => oc.model.waitFor(({ model, all }) => model === "alpha/other" && all.includes(text));
    const { all } = await moved(`<fork_summary>\nWaited while it ${name}.`);
    expect(all.split(`Waited while it ${name}.`)).toHaveLength(2);
    await moved(`Go on from where the work stopped.\n${request}`);
    expect(await handoffs()).toHaveLength(before + 1);
  },
);

test("a chat falls back although the user has queued another message behind the one that fails", async () => {
  const chat = await oc.chat();
  const turn = gate(refuse(402, "No credit"));
  const failing = chat.say(oc.script((sent) => (sent.model === "alpha/main" ? turn.step(sent) : "Moved.")));
  await turn.reached;
  oc.model.outages.set("alpha/main", refuse(402, "No credit"));
  const second = oc.script("Minded.");
  const queued = chat.say(`And mind the queue. ${second}`);
  if (HOST === 1) await oc.host.until(async () => JSON.stringify(await chat.messages()).includes("mind the queue"));
  turn.open();
  await Promise.all([failing, queued]);
  const resent = `Go on from where the work stopped.\nAnd mind the queue. ${second}`;
  const { all } = await oc.model.waitFor(({ model, all }) => model === "alpha/other" && all.includes(resent));
  expect(all.split(resent)).toHaveLength(2);
});

test("a command's flags survive the fallback of its turn", async () => {
  const task = oc.script(oc.tools.write("risky.txt", "x"));
  const parent = oc.script(({ model }) =>
    model === "alpha/main" ? refuse(402, "No credit") : call("fork_session", { prompt: task }),
  );
  await (await oc.chat()).command("fork", `--isolate ${parent}`);
  expect((await oc.model.reached(parent, 1)).results[0]).toStartWith("race_id:");
  expect(oc.sandbox.read("risky.txt")).toBeUndefined();
});

test("when every model refuses a main chat, there is no loop", async () => {
  const request = oc.script(({ model }) => (model === "beta/main" ? AN_HOUR : refuse(402, `No credit at ${model}`)));
  await (await oc.chat()).say(request, { model: "gamma/main" });
  expect(await oc.toast("no fallback model is left")).toMatch(
    /No credit at gamma\/main.*No credit at alpha\/other.*beta\/main: Slow down/,
  );
  expect(modelsFor(request)).toEqual(["gamma/main", "alpha/other", "beta/main"]);
});

test("a stop, a bad request and a context overflow do not trigger it", async () => {
  const chat = await oc.chat();
  const stalled = oc.script(STALL);
  const running = chat.say(stalled);
  await oc.model.reached(stalled);
  await chat.abort();
  await running;
  const bad = await oc.fork([refuse(400, "Malformed")]);
  oc.model.summary = refuse(400, "This model's maximum context length is 10 tokens");
  const overflow = await oc.fork([oc.model.summary]);
  expect([field(bad.result, "status"), field(overflow.result, "status")]).toEqual(["failed", "failed"]);
  expect(new Set([stalled, bad.task, overflow.task].flatMap(modelsFor))).toEqual(new Set(["alpha/main"]));
});
