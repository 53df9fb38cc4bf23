// host: any
// kill -9 at each stage of a race. A restart is slow, so one crash catches many races, each held at its own stage.
import { beforeAll, describe, expect, test } from "bun:test";
import { call, gate, STALL } from "../support/model.ts";
import { Chat, field } from "../support/opencode.ts";
import { attemptIn, scoring, split } from "../support/races.ts";
import { findRace, type Harness, LACKS_BWRAP, LONG_SETUP_MS, ofEach, useHarness } from "./harness.ts";

type Control = (action: string, more?: object) => Promise<string>;

interface Stage {
  /** Starts a race from `chat`, or from a chat that it returns, and resolves once that is held at this stage. */
  hold(oc: Harness, chat: Chat): Promise<unknown>;
  /** `result` is the race as it reads after the crash. */
  check(found: { oc: Harness; chat: Chat; result: string; listed: string; control: Control }): Promise<void>;
}

const OPTIONS = {
  maxConcurrent: 30,
  race: {
    maxConcurrent: 2,
    testConcurrency: 10,
    setupCommand: "step setup && { sleep 600 > /dev/null 2>&1 & }",
    teardownCommand: "step teardown",
  },
};

const forget = (cutShort: Promise<unknown>) => void cutShort.catch(() => {});
const isolate = (chat: Chat, prompt: string) => forget(chat.call("fork_session", { prompt, isolate: true }));

function typeRace(oc: Harness, chat: Chat, flags: string): void {
  const approaches = ["one", "two"].map((name) => oc.script(...oc.writes(name)));
  forget(chat.command("race", `${flags} ${oc.script(call("fork_race", { prompt: "Go.", approaches }))}`));
}

async function expectApplies({ oc, control }, attempt: number | undefined, files: string[]): Promise<void> {
  expect(await control("apply", { attempt })).toStartWith("Applied");
  expect(oc.listNewFiles()).toEqual(files);
}

/** An isolated fork that hangs at `event`, before its model is asked anything. */
const beforeWork = (event: string): Stage => ({
  hold(oc, chat) {
    const held = oc.traps.hang(event);
    isolate(chat, "Go.");
    return held;
  },
  async check(found) {
    const { oc, result, control } = found;
    expect([field(result, "status"), field(result, "cause")]).toEqual([
      "interrupted",
      "never started: OpenCode ended first",
    ]);
    expect(await control("apply")).not.toContain("Applied");
    await control("refine", { prompt: oc.script(...oc.writes("again")) });
    await expectApplies(found, 2, ["again.txt"]);
  },
});

/** An isolated fork that writes a file, and then hangs at `event` or, with none, in a request to its model. */
const afterWork = (status: string, event?: string, command?: string): Stage => ({
  hold(oc, chat) {
    const task = oc.script(...oc.writes("one"), command ? oc.tools.bash(command) : event ? "It is written." : STALL);
    const held = event ? oc.traps.hang(event) : oc.model.reached(task, 1);
    isolate(chat, task);
    return held;
  },
  async check(found) {
    const { result, listed } = found;
    expect(field(result, "status")).toBe(status);
    expect(result).toContain(status === "done" ? "It is written." : "it did not finish");
    const row = listed.split("\n").find((line) => line.includes(field(result, "task_id")));
    expect(row.split(" · ").slice(2, 4)).toEqual([expect.stringMatching(`^${status}`), field(result, "time")]);
    expect(field(result, "total")).toContain(`; ${field(result, "time")};`);
    await expectApplies(found, undefined, ["one.txt"]);
  },
});

/** A race of two that hangs before its verdict. A check then gives it one. */
const beforeVerdict = (
  flags: string,
  hang: (oc: Harness) => Promise<unknown>,
  more = (_result: string) => {},
): Stage => ({
  hold(oc, chat) {
    const held = hang(oc);
    typeRace(oc, chat, flags);
    return held;
  },
  async check(found) {
    const { result, control } = found;
    expect(field(result, "recommended")).toBe("none");
    expect(field(result, "applied")).toBe("nothing, because OpenCode ended before the verdict");
    expect(ofEach(result, "status")).toEqual(["done", "done"]);
    more(result);
    expect(field(await control("check"), "recommended")).toBe("attempt 2");
    await expectApplies(found, 2, ["two.txt"]);
  },
});

function hangJudge(oc: Harness): Promise<unknown> {
  const { step, reached } = gate();
  oc.model.judge = step;
  return reached;
}

/** An isolated fork that has ended, and whose next round hangs. */
async function startLaterRound(oc: Harness, chat: Chat) {
  const result = await chat.call("fork_session", { prompt: oc.script(...oc.writes("one")), isolate: true });
  const prompt = oc.script(...oc.writes("more"), STALL);
  return { id: field(result, "race_id"), resume: field(result, "task_id"), prompt };
}

// Within a crash the order matters. A run that needs quiet comes first, and one that hangs under a lock comes last.
const CRASHES: Record<string, Record<string, Stage>> = {
  "a first round": {
    judging: beforeVerdict("", hangJudge),
    measuring: beforeVerdict(
      `--minimize "step measure && echo 5"`,
      (oc) => oc.traps.hang("measure 2"),
      (result) => expect(attemptIn(result, 2)).not.toContain("measure:"),
    ),
    "filling a worktree": beforeWork("git *read-tree --reset*"),
    ...(!LACKS_BWRAP && { "starting the sandbox": beforeWork("bwrap *step setup*") }),
    "setting up": beforeWork("setup 1"),
    working: afterWork("interrupted"),
    "running a command": afterWork("interrupted", "shell 1", "setsid sleep 600 > /dev/null 2>&1 & step shell"),
    saving: afterWork("done", "git *update refs/boomerang/*/1 *"),
    "tearing down": afterWork("done", "teardown 1"),
  },

  // It runs alone, so no other race's tests could start beside it.
  "a verdict": {
    "checking that the tests reach the change": beforeVerdict(`--test "sh test.sh"`, (oc) =>
      oc.traps.hang("spoiled test *"),
    ),
  },

  "later rounds": {
    "refining, for another chat": {
      async hold(oc, chat) {
        const { id, prompt } = await startLaterRound(oc, chat);
        forget((await oc.chat()).call("fork_control", { action: "refine", id, prompt }));
        await oc.model.reached(prompt, 1);
      },
      async check(found) {
        expect(ofEach(found.result, "status")).toEqual(["done", "interrupted"]);
        expect(field(attemptIn(found.result, 2), "cost")).toMatch(/[1-9]/);
        await expectApplies(found, 2, ["more.txt", "one.txt"]);
      },
    },
    "following up": {
      async hold(oc, chat) {
        const { resume, prompt } = await startLaterRound(oc, chat);
        forget(chat.call("fork_session", { resume, prompt }));
        await oc.model.reached(prompt, 1);
      },
      async check(found) {
        const { oc, chat, result } = found;
        expect(field(result, "status")).toBe("interrupted");
        const again = { resume: field(result, "task_id"), prompt: oc.script(...oc.writes("last")) };
        expect(field(await chat.call("fork_session", again), "status")).toBe("done");
        await expectApplies(found, 1, ["last.txt", "more.txt", "one.txt"]);
      },
    },
    testing: {
      hold(oc, chat) {
        const held = Promise.all([oc.traps.hang("test 1"), oc.traps.hang("test 2")]);
        typeRace(oc, chat, `--bg --test "sh test.sh"`);
        return held;
      },
      async check(found) {
        const { chat, result } = found;
        expect(ofEach(result, "warning")).toEqual(Array(2).fill("its tests have not run"));
        expect(result).not.toMatch(/^tests: /m);
        const id = field(result, "race_id");
        await chat.received(id);
        expect((await chat.messages()).filter(({ role, text }) => role === "user" && text.includes(id))).toHaveLength(
          1,
        );
        await expectApplies(found, 1, ["one.txt"]);
      },
    },
    "recording an attempt's end": {
      async hold(oc, chat) {
        const last = gate("It is written.");
        isolate(chat, oc.script(...oc.writes("one"), last.step));
        await last.reached;
        const held = oc.traps.hang("git *update refs/boomerang/*/record *");
        last.open();
        await held;
      },
      // Only the race's record says how an attempt ended, and it never heard.
      check: afterWork("interrupted").check,
    },
  },

  splits: {
    "testing the whole": {
      async hold(oc) {
        const { chat, id } = await split(oc, [oc.writes("one"), oc.writes("two")]);
        const held = oc.traps.hang("test 0");
        forget(chat.command("forks", `check ${id} --test "sh test.sh"`));
        await held;
        return chat;
      },
      async check(found) {
        expect(field(found.result, "together")).toBe("2 files, +2 -0; tests not run");
        expect(field(await found.control("check"), "together")).toEndWith("tests passed");
        await expectApplies(found, undefined, ["one.txt", "two.txt"]);
      },
    },
    merging: {
      hold(oc, chat) {
        const held = oc.traps.hang("git *merge-tree*");
        const parts = ["one", "two"].map((name) => oc.script(...oc.writes(name)));
        forget(chat.call("fork_session", { prompt: "Migrate.", parts }));
        return held;
      },
      async check(found) {
        expect(field(found.result, "together")).toBe("2 files, +2 -0; no tests");
        await expectApplies(found, undefined, ["one.txt", "two.txt"]);
      },
    },
    "at work, with parts done and parts queued": {
      async hold(oc, chat) {
        const stallOnce = (name: string) => {
          const replies = [STALL, ...oc.writes(`${name}-rest`)];
          return oc.script(...oc.writes(name), () => replies.shift());
        };
        const [one, two, five] = ["one", "two", "five"].map((name) => oc.script(...oc.writes(name)));
        const parts = [one, two, stallOnce("three"), stallOnce("four"), five];
        forget(chat.call("fork_session", { prompt: "Migrate.", parts }));
        await Promise.all([oc.model.reached(parts[2], 1), oc.model.reached(parts[3], 1)]);
      },
      async check(found) {
        const { oc, chat, result, control } = found;
        expect(field(result, "left out")).toBe("part 3 (interrupted), part 4 (interrupted), part 5 (never started)");
        await expectApplies(found, undefined, ["one.txt", "two.txt"]);
        await control("undo");
        const finished = await control("refine");
        expect(finished).not.toContain("left out:");
        expect(finished.match(/(?<=refines part )\d/g)).toEqual(["3", "4", "5"]);
        expect(await chat.children()).toHaveLength(4 + 3);
        const names = ["five", "four-rest", "four", "one", "three-rest", "three", "two"];
        await expectApplies(
          { oc, control },
          undefined,
          names.map((name) => `${name}.txt`),
        );
      },
    },
  },
};

// The start after one crash is the start before the next.
const oc = useHarness({ snapshots: false, options: OPTIONS });

describe.each(Object.keys(CRASHES))("kill -9 during %s", (crash) => {
  const stages = CRASHES[crash];
  const chats = new Map<string, Chat>();

  beforeAll(async () => {
    oc.traps.clear();
    oc.resetTree();
    oc.model.judge = scoring({ two: 9, one: 5 });
    for (const [name, { hold }] of Object.entries(stages)) {
      const chat = await oc.chat();
      const held = await hold(oc, chat);
      chats.set(name, held instanceof Chat ? held : chat);
    }
    await oc.restart();
    oc.model.judge = scoring({ two: 9, one: 5 });
    oc.expectUserWorkKept();
    expect(oc.listNewFiles()).toEqual([]);
  }, LONG_SETUP_MS);

  test.each(Object.keys(stages))("%s", async (name) => {
    const chat = chats.get(name);
    const listed = await oc.expectNothingLostOrLeft(chat);
    const { control } = await findRace(chat, listed);
    await stages[name].check({ oc, chat, listed, control, result: await control("list") });
    await oc.expectNothingLostOrLeft(chat);
  });
});
