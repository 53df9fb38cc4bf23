import { expect, test } from "bun:test";
import { redactMessages } from "../../src/host/v1/inherit.ts";

const everyWord = { redact: async (value: unknown) => JSON.parse(JSON.stringify(value).replaceAll("SECRET", "***")) };
const thought = (text: string) => ({ type: "reasoning", text, metadata: { anthropic: { signature: "SECRET" } } });
const redactParts = async (...parts: object[]) => (await redactMessages(everyWord, [{ info: {}, parts }]))[0].parts;

test("signed thinking is kept whole or dropped, from the first change on", async () => {
  const unsigned = { type: "reasoning", text: "SECRET" };
  expect(await redactParts(thought("Fine."), thought("SECRET"), thought("Bound to it."), unsigned)).toEqual([
    thought("Fine."),
    { ...unsigned, text: "***" },
  ]);
});

test("a call's id and signature, and media, are left alone", async () => {
  const call = (word: string) => ({
    type: "tool",
    callID: "SECRET",
    metadata: { google: { thoughtSignature: "SECRET" } },
    state: { status: "completed", input: { command: word }, output: word, attachments: [{ url: "data:SECRET" }] },
  });
  expect(await redactParts(call("SECRET"))).toEqual([call("***")]);
});
