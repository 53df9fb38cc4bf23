import { expect, test } from "bun:test";
import fc from "fast-check";
import { ALLOW_ALL, complete, evaluate, type Rule, staysWithin, stricter, strictest } from "../../src/host/rules.ts";
import { intersect, matches } from "../../src/host/wildcards.ts";

const SEED = { seed: 20, numRuns: 400 };
const word = (letters: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...letters), { maxLength }).map((parts) => parts.join(""));
const pattern = word(["a", "b", " ", "*", "?", " *"], 4);
const targets = fc.array(word(["a", "b", " "], 5), { minLength: 30, maxLength: 30 });
const rules = fc.array(
  fc.record({
    permission: fc.constantFrom("*", "bash", "edit", "b*"),
    pattern,
    action: fc.constantFrom("allow", "ask", "deny"),
  }),
  { maxLength: 5 },
);
const rule = (permission: string, pattern: string, action: Rule["action"]): Rule => ({ permission, pattern, action });

test.each([
  ["git *", "git", true],
  ["git *", "git log", true],
  ["git *", "gitk", false],
  ["git **", "git", false],
  ["*.env", "a/b/.env", true],
  ["src\\*", "src/a", true],
  ["a?c", "ac", false],
  ["a.c", "abc", false],
])("%s against %s is %p", (glob, text, expected) => {
  expect(matches(glob, text)).toBe(expected);
});

test("an intersection matches exactly what both patterns do", () => {
  const property = fc.property(pattern, pattern, targets, (left, right, texts) => {
    const both = intersect(left, right) as string[];
    for (const text of texts)
      expect(both.some((one) => matches(one, text))).toBe(matches(left, text) && matches(right, text));
  });
  fc.assert(property, SEED);
});

test("stricter gives exactly the stricter of two answers, and complete changes none", () => {
  const property = fc.property(rules, rules, targets, (parent, own, texts) => {
    const [merged, pruned] = [stricter(parent, own), complete(parent)];
    for (const [index, text] of texts.entries()) {
      const permission = ["bash", "edit", "read"][index % 3];
      const answers = [parent, own].map((list) => evaluate(list, permission, text));
      // Whatever rules come first, the merged list overrides them.
      expect(evaluate([ALLOW_ALL, ...merged], permission, text)).toBe(strictest(answers));
      expect(evaluate(pruned, permission, text)).toBe(answers[0]);
    }
    expect(staysWithin(merged, parent)).toBe(true);
  });
  fc.assert(property, SEED);
});

test("patterns too intricate to intersect err towards the stricter answer", () => {
  const [left, right] = ["*a*b*c*d*e*f*", "*g*h*i*j*k*l*"];
  expect(intersect(left, right)).toBeUndefined();
  const merged = stricter([rule("bash", left, "allow")], [ALLOW_ALL, rule("bash", right, "deny")]);
  expect(evaluate(merged, "bash", "abcdefghijkl")).toBe("deny");
});

test("staysWithin sees a ceiling that takes something away", () => {
  const plan = [ALLOW_ALL, rule("edit", "*", "deny"), rule("edit", "plans/*", "allow")];
  expect([staysWithin([ALLOW_ALL], plan), staysWithin(plan, [ALLOW_ALL])]).toEqual([false, true]);
});

test.each([
  ["win32", "deny"],
  ["linux", "allow"],
])("on %s, a denial of Secrets/* and a request for SECRETS\\key give %s", (platform, action) => {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: platform });
  try {
    const ceiling = [ALLOW_ALL, rule("read", "Secrets/*", "deny")];
    const combined = stricter(ceiling, [rule("read", "*", "ask"), rule("read", "SECRETS/*", "allow")]);
    for (const list of [ceiling, combined]) expect(evaluate(list, "read", "SECRETS\\key")).toBe(action);
  } finally {
    Object.defineProperty(process, "platform", { value: real });
  }
});
