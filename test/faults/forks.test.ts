// Faults of a fork in the user's tree: its provider, its session, its history, and kill -9 before its result is in.
import { beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import path from "node:path";
import { gate, type Reply, refuse, STALL } from "../support/model.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { type Chat, field } from "../support/opencode.ts";
import { LONG_SETUP_MS, useHarness } from "./harness.ts";

const STEPS = [0, 1, 2];
const NAMES = ["one", "two"];
const PROVIDER_FAULTS: Record<string, Reply> = {
  "a rejected key": refuse(401, "Bad key"),
  "an outage": refuse(500, "Down", { "retry-after-ms": "1" }),
  "a stream that is always cut short": { text: "Almost", cut: true },
};

describe("with the usual limits", () => {
  const oc = useHarness();

  describe("a fork", () => {
    test.each(Object.keys(PROVIDER_FAULTS).flatMap((name) => STEPS.map((steps) => [name, steps] as const)))(
      "meets %s after %i steps",
      async (name, steps) => {
        const fault = PROVIDER_FAULTS[name];
        // 2.x follows a stream that was cut short with a message of its own.
        oc.model.scriptFor("The previous response was interrupted", fault);
        const { result, chat } = await oc.fork([...oc.writes(...NAMES.slice(0, steps)), ...Array(20).fill(fault)]);
        expect(field(result, "status")).toBe("failed");
        expect(field(result, "files changed")).toBe(["none", "one.txt", "one.txt, two.txt"][steps]);
        await oc.expectNothingLostOrLeft(chat);
      },
    );

    test.each(STEPS)("is deleted after %i steps", async (steps) => {
      const chat = await oc.chat();
      const task = oc.script(...oc.writes(...NAMES.slice(0, steps)), STALL);
      const running = chat.call("fork_session", { prompt: task });
      await oc.model.reached(task, steps);
      await oc.host.remove((await chat.children())[0].id);
      expect(field(await running, "cause")).toContain("deleted");
      await oc.expectNothingLostOrLeft(chat);
    });

    test("cannot write the history, says so, and still gives its result", async () => {
      const history = path.join(oc.sandbox.data, "history.jsonl");
      rmSync(history, { force: true });
      mkdirSync(history, { recursive: true });
      const { result, chat } = await oc.fork(["Finished."]).finally(() => rmSync(history, { recursive: true }));
      expect(field(result, "status")).toBe("done");
      expect(field(result, "warning")).toContain("missing from the history");
      await oc.expectNothingLostOrLeft(chat);
    });
  });

  describe("kill -9 gives a background fork's parent one result", () => {
    const forks = new Map<string, { chat: Chat; id: string }>();

    async function start(stage: string) {
      const [chat, answer] = [await oc.chat(), gate(`Found ${stage}.`)];
      const id = field(
        await chat.call("fork_session", { prompt: oc.script(answer.step), background: true }),
        "task_id",
      );
      await answer.reached;
      forks.set(stage, { chat, id });
      return { chat, id, answer };
    }

    beforeAll(async () => {
      await start("answering");

      const delivered = await start("delivered");
      delivered.answer.open();
      await delivered.chat.received("Found delivered.");

      // A result waits while its chat is undone.
      const recorded = await start("recorded");
      await recorded.chat.say(oc.script("A later turn."));
      await recorded.chat.undo();
      recorded.answer.open();
      await waitUntil(() => oc.sandbox.history().some(({ id }) => id === recorded.id));

      const heard = await start("being read");
      const reading = gate();
      oc.model.otherwise = reading.step;
      heard.answer.open();
      await reading.reached;

      await oc.restart();
      oc.model.otherwise = "Noted.";
      await recorded.chat.redo();
    }, LONG_SETUP_MS);

    test.each(["answering", "recorded", "being read", "delivered"])("%s", async (stage) => {
      const { chat, id } = forks.get(stage);
      const expected = stage === "answering" ? "status: interrupted" : `Found ${stage}.`;
      expect(await chat.received(`task_id: ${id}`)).toContain(expected);
      await waitUntil(() => readdirSync(path.join(oc.sandbox.data, "running")).every((name) => !name.startsWith(id)));
      expect((await chat.messages()).filter(({ text }) => text.includes(`task_id: ${id}`))).toHaveLength(1);
      await oc.expectNothingLostOrLeft(chat);
    });
  });
});

describe("with a short time limit", () => {
  const oc = useHarness({ options: { timeoutMinutes: 0.2 }, permission: { bash: "ask" } });

  test("a fork or an attempt whose stream stalls times out and keeps its work, while one that waits for the user does not", async () => {
    const waiting = oc.fork([oc.tools.bash("true"), "Waited."]);
    const ask = await oc.nextAsk();
    const [plain, { result, chat }] = await Promise.all([
      oc.fork([{ text: "Thinking it over", stall: true }]),
      oc.fork([...oc.writes("one"), { text: "Almost", stall: true }], { isolate: true }),
    ]);
    expect(plain.result).toMatch(/status: timed_out[\s\S]*Thinking it over/);
    expect([field(result, "status"), field(result, "changes")]).toEqual(["timed_out", "1 file, +1 -0: one.txt"]);
    await oc.host.answer(ask, "once");
    expect(field((await waiting).result, "status")).toBe("done");
    await oc.expectNothingLostOrLeft(chat);
  });
});
