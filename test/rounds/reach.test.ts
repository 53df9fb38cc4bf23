import { expect, test } from "bun:test";
import { chooseVictims } from "../../src/race/evidence/grade.ts";

test.each([
  ["npm test", "src/a.ts test/a.test.ts package.json README.md", "src/a.ts"],
  ["cargo test", "src/lib.rs Cargo.toml Cargo.lock", "src/lib.rs"],
  ["CI=1 sh ./check.sh", "check.sh data.csv", "data.csv"],
  ["make && ./verify", "verify main.c Makefile", "main.c"],
  ["grep -q done list.txt", "list.txt other.txt", "list.txt other.txt"],
  ["pytest", "tests/test_a.py README.md", "tests/test_a.py README.md"],
])("under `%s`, of %s, these are spoiled: %s", (command, changed, spoiled) => {
  const files = changed.split(" ").map((path) => ({ path, status: "modified" }));
  expect(chooseVictims(files, command).map(({ path }) => path)).toEqual(spoiled.split(" "));
});
