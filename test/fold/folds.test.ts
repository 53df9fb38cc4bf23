import { expect, test } from "bun:test";
import { applyFolds, asFolded, type Fold, type Folds, type MessageForm, readFolds } from "../../src/host/folds.ts";
import type { Message } from "../../src/host/types.ts";

/** As the first release with folds stored it. Never change it. */
const VERSION_1 = `{"folds":{"version":1,"list":[{"at":5,"requests":["m2"],"steps":{"first":"m3","last":"m4"},
"words":[{"text":"Asked","synthetic":false}],"reply":"Reply","summary":"Summary","turns":1,"gainedTokens":7,
"savedTokens":7}],"outdated":[{"at":6,"after":"m4","last":"m6"}],"growth":{"step":"m6","tokens":-7}}}`;

const FORM: MessageForm<Message> = {
  idOf: ({ id }) => id,
  isStep: ({ role }) => role === "assistant",
  standIn: ({ requests, steps }) => [made(requests[0], "user"), made(steps.last, "assistant")],
  withoutSignedThinking: (step) => ({ ...step, id: `${step.id}, thoughtless` }),
};

function made(id: string, role: Message["role"]): Message {
  return { id, role, time: 0, parts: [], requestID: role === "user" ? id : undefined };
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
      const history = await Array.fromAsync(asFolded(turns.flat().reverse(), folds), ({ id }) => id);
      expect(ids).toEqual(history.reverse());
      expect(turns.flat().map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
    }
  }
});
