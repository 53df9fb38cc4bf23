import { expect, test } from "bun:test";
import { redact } from "../../../src/context/redact/index.ts";

test.each([
  ["DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=s3cr3tPw9x", "DB_PASSWORD=[REDACTED]"],
  ['\x1b[34;1m"password"\x1b[0m: \x1b[0;32m"s3cr3tPw9x"\x1b[0m', '"password": "[REDACTED]"'],
  ["{ password: \x1b[32m's3cr3tPw9x'\x1b[39m }", "{ password: '[REDACTED]' }"],
  ["\x1b[32m3 passed\x1b[39m", "\x1b[32m3 passed\x1b[39m"],
])("colours do not part a secret from its name: %j", async (given, expected) => {
  expect(await redact(given)).toBe(expected);
});

test("a secret inside a link's code is hidden", async () => {
  const key = ["AKIA", "IOSFODNN7EXAMPLE"].join("");
  const link = `\x1b]8;;https://example.com/?id=${key}\x07link\x1b]8;;\x07`;
  expect(await redact(link)).toBe(link.replace(key, "[REDACTED]"));
  expect(await redact(`${link} password=s3cr3tPw9x`)).toBe("link password=[REDACTED]");
});
