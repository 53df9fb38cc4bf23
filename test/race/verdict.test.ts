import { expect, test } from "bun:test";
import fc from "fast-check";
import { parseVerdict } from "../../src/race/verdict/judge.ts";
import { Refusal } from "../../src/util/errors.ts";

const score = (label: string, value: unknown = 5) => ({ label, score: value, reason: "Uses ```code```." });
const verdict = (...scores: object[]) => JSON.stringify({ scores });
const GOOD = verdict(score("B", 2), score("A", 9.5));
const fenced = (json: string) => `\`\`\`json\r\n${json}\r\n\`\`\``;

test.each([GOOD, fenced(GOOD), `My verdict:\n${fenced(GOOD)}\nThanks.`, `\`\`\`json ${GOOD}\`\`\``])(
  "reads %j",
  (reply) => {
    expect(parseVerdict(reply, ["A", "B"]).map((one) => one.score)).toEqual([9.5, 2]);
  },
);

test.each([
  "",
  "null",
  `The diff says ${GOOD}`,
  `${fenced(GOOD)}\n${fenced(GOOD)}`,
  verdict(score("A")),
  verdict(score("A"), score("A")),
  verdict(score("A"), score("B"), score("C")),
  verdict(score("A", 11), score("B")),
  verdict(score("A", "9"), score("B")),
])("refuses %j", (reply) => {
  expect(() => parseVerdict(reply, ["A", "B"])).toThrow("unreadable");
});

test("noise of any size is refused, never a crash", () => {
  const noise = fc.array(
    fc.oneof(fc.constantFrom("```", "json", "\n", '{"scores":', "[", "]}"), fc.json(), fc.string()),
  );
  fc.assert(
    fc.property(noise, (pieces) => void expect(() => parseVerdict(pieces.join(""), ["A"])).toThrow(Refusal)),
    { seed: 6, numRuns: 1000 },
  );
  for (const unit of ["[", "```\n", " ", '{"a":'])
    expect(() => parseVerdict(unit.repeat(300_000), ["A"])).toThrow(Refusal);
});
