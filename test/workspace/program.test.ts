import { expect, test } from "bun:test";
import { readProgram, runProgram } from "../../src/util/program.ts";

test("bytes go in and come out unchanged", async () => {
  const input = Buffer.from([0, 255, 10, 128]);
  expect(await runProgram("cat", [], { input })).toMatchObject({ stdout: input, status: 0 });
});

test("a program that prints without end is stopped", async () => {
  expect((await runProgram("yes", [], { maxBytes: 100 })).stoppedBy).toBe("maxBytes");
});

test("each way of failing is named", async () => {
  await expect(readProgram("no-such-program", [])).rejects.toThrow("no-such-program is not on PATH");
  await expect(readProgram("sh", ["-c", "echo why >&2; exit 3"])).rejects.toThrow("sh exited with status 3: why");
  await expect(readProgram("sleep", ["600"], { timeoutMs: 50 })).rejects.toThrow("did not answer in 0.05 s");
});
