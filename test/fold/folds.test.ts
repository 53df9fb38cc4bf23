import { expect, test } from "bun:test";
import { buildBriefing } from "../../src/context/briefing/index.ts";
import { buildStandIn } from "../../src/fold/stand-in.ts";
import { applyFolds, asFolded, type Fold, type Folds, type MessageForm, readFolds } from "../../src/host/folds.ts";
import type { Message, Part } from "../../src/host/types.ts";
import { foldMessages } from "../../src/host/v2/folds.ts";
import { openHandoff } from "../../src/side/handoff.ts";
import { text, tool } from "../context/chats.ts";
import { useFakeHost } from "../support/fake-host.ts";

/** As the first release with folds stored it. Never change it. */
const VERSION_1 = `{"folds":{"version":1,"list":[{"at":5,"requests":["m2"],"steps":{"first":"m3","last":"m4"},
"words":[{"text":"Asked","synthetic":false}],"reply":"Reply","summary":"Summary","turns":1,"gainedTokens":7,
"savedTokens":7}],"outdated":[{"at":6,"after":"m4","last":"m6"}],"growth":{"step":"m6","tokens":-7}}}`;

const makeHost = useFakeHost();

const FORM: MessageForm<Message> = {
  idOf: ({ id }) => id,
  isStep: ({ role }) => role === "assistant",
  standIn: ({ requests, steps }) => [made(requests[0], "user"), made(steps.last, "assistant")],
  withoutSignedThinking: (step) => ({ ...step, id: `${step.id}, thoughtless` }),
};

function made(id: string, role: Message["role"], parts: Part[] = [text("")]): Message {
  return { id, role, time: 0, parts, requestID: role === "user" ? id : undefined };
}

test("version 1 is applied, and a newer or damaged record is not", () => {
  const chat = [..."auaauaua"].map((role, index) => made(`m${index + 1}`, role === "u" ? "user" : "assistant"));
  const stored = JSON.parse(VERSION_1);
  const sent = (folds?: Folds) => folds && applyFolds(chat, folds, FORM).map(({ id }) => id);
  expect(sent(readFolds(stored))).toEqual(["m1", "m2", "m4", "m5", "m6, thoughtless", "m7", "m8"]);
  expect(sent(readFolds(stored, 4))).toEqual(chat.map(({ id }) => id));
  for (const change of [{ version: 2 }, { list: [{}] }])
    expect(readFolds({ folds: { ...stored.folds, ...change } })).toBeUndefined();
});

test("after any turns, folds and undos, a request and a history agree, and no undone turn is told of", async () => {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  for (let round = 0; round < 100; round++) {
    let [turns, serial] = [[] as Message[][], 1000];
    const folds: Folds = { version: 1, list: [], outdated: [] };
    for (let move = 0; move < 30; move++) {
      const [choice, sent] = [random(5), applyFolds(turns.flat(), folds, FORM)];
      const requests = sent.filter(({ role }) => role === "user");
      if (choice === 0) turns = turns.slice(0, -1);
      else if (choice === 1 && turns.length > 0) {
        const { id } = requests[random(requests.length)];
        const taken = turns.slice(turns.findIndex(([request]) => request.id === id));
        const steps = { first: taken[0][1].id, last: taken.flat().at(-1)?.id };
        folds.list.push({ requests: taken.map(([one]) => one.id), steps, words: [{ text: "" }] } as Fold);
      } else {
        const roles = ["user", ...Array(1 + random(3)).fill("assistant")];
        turns.push(roles.map((role) => made(`m${serial++}`, role)));
      }
      const ids = applyFolds(turns.flat(), folds, FORM).map(({ id }) => id);
      const history = (await Array.fromAsync(asFolded(turns.flat().reverse(), folds))).reverse();
      // A request joins the user's messages in a fold into one.
      const joined = history.filter(({ role }, index) => role !== "user" || history[index - 1]?.role !== "user");
      expect(ids).toEqual(joined.map(({ id }) => id));
      expect(turns.flat().map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
    }
  }
});

const RULE = "Instructions from: /p/sub/AGENTS.md\nUse tabs.";

/** Two turns in one fold, newest first. */
function foldedChat(): [Message[], Folds] {
  const instructions = [{ source: "/p/sub/AGENTS.md", text: "Use tabs." }];
  const chat = [
    made("m1", "user", [text("First wish")]),
    made("m2", "assistant", [text("NOISE"), tool({}, "NOISE")]),
    made("m3", "user", [text("Second wish"), { type: "file", mime: "image/png", url: "data:,", filename: "dot.png" }]),
    made("m4", "user", [{ type: "text", text: RULE, synthetic: true, instructions }]),
    made("m5", "assistant", [
      tool({}, "Postgres only", { name: "question", answers: [{ question: "Which?", answer: "Postgres only" }] }),
      tool({}, "", { state: "failed", subject: "rm a", refusal: "Never delete fixtures" }),
    ]),
  ];
  const added = ["(The user attached dot.png)", RULE, "(Answered: Postgres only)", "(Refused: Never delete fixtures)"];
  const words = [text("First wish"), text("Second wish"), ...added.map((one) => ({ text: one, synthetic: true }))];
  const fold = { requests: ["m1", "m3", "m4"], steps: { first: "m2", last: "m5" }, words, reply: "The summary" };
  const [stored] = JSON.parse(VERSION_1).folds.list;
  return [chat.reverse(), { version: 1, list: [{ ...stored, ...fold }], outdated: [] }];
}

test("a handoff's briefing keeps what the user decided, attached and laid down in folded turns", async () => {
  const { common } = await buildBriefing({ history: asFolded(...foldedChat()), root: "/p", bytes: 18_000, task: "" });
  expect(common).toMatch(/First wish.*dot\.png.*Second wish.*Use tabs.*Postgres only.*Never delete.*The summary/s);
  expect(common).not.toContain("NOISE");
});

test("folded words keep their place, so a side chat that saw the fold's first turn gets the later ones", async () => {
  const news = (await Array.fromAsync(asFolded(...foldedChat()))).filter(({ id }) => id > "m2");
  expect(JSON.stringify(news)).toContain("Second wish");
  expect(JSON.stringify(news)).not.toContain("First wish");
});

test("the turns that a 2.x compaction keeps as text say what the user refused in a fold", async () => {
  const [chat, folds] = foldedChat();
  const host = {
    stored: () => ({ folds }),
    transcript: () => [{ ...made("m6", "assistant"), summary: true }, ...chat],
  };
  const checkpoint = { id: "m6", role: "user", content: [text("NOISE")], metadata: { recent: "NOISE", keepID: "m3" } };
  const sent = await foldMessages({ host, state: { keptTurns: new Map() } } as never, "", [checkpoint as never]);
  const kept = JSON.stringify(sent[0].content);
  expect(kept).toMatch(/First wish.*Use tabs.*Postgres only.*user refused bash rm a.*Never delete.*The summary/);
  expect(kept).not.toContain("NOISE");
});

test("a fold does not vouch that a command changed nothing, which only the host's snapshots would show", async () => {
  const { app, chat } = makeHost();
  const messages = [made("m1", "user"), made("m2", "assistant", [tool({ command: "echo 1 > made.txt" }, "")])];
  const { reply } = await buildStandIn(app, chat, messages, { summary: "Made it.", turns: 1 });
  expect(reply).toContain("files changed: none seen\n");
});

test("a fold keeps a handoff's briefing, also where the host joined it to a fallback's note", async () => {
  const { app, chat } = makeHost();
  const briefing = "<handoff>Where the work stands</handoff>";
  const caller = await app.host.caller(chat.id);
  const next = await openHandoff(app, caller, { title: "Work", briefing, stem: "" }, caller.model);
  for (const sent of [briefing, `${briefing}\n\nThe previous model became unavailable.`]) {
    const parts: Part[] = [{ type: "text", text: sent, synthetic: true }, text("Go on")];
    const { words } = await buildStandIn(app, next, [made("m1", "user", parts)], { summary: "Went on.", turns: 1 });
    expect(words.map((word) => word.text)).toEqual([sent, "Go on"]);
  }
});
