import { expect, test } from "bun:test";
import { readCall } from "../../src/host/v1/messages.ts";

test("a running fork's progress line stays out of transcripts, and another tool's own argument stays in", () => {
  const state = { status: "running", input: { progress: "bash ls", prompt: "Go." } };
  expect(readCall({ tool: "fork_session", state }).input).toEqual({ prompt: "Go." });
  expect(readCall({ tool: "tracker", state }).input).toEqual(state.input);
});
