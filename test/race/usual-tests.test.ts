import { afterAll, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { isTestFile } from "../../src/race/change.ts";
import { findTestCommand } from "../../src/race/evidence/usual-tests.ts";

const home = mkdtempSync(path.join(tmpdir(), "boomerang-usual-"));
afterAll(() => rmSync(home, { recursive: true }));

function find(files: Record<string, string>, prefix = "", race = {}) {
  const root = mkdtempSync(path.join(home, "project-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    writeFileSync(path.join(root, name), text);
  }
  return findTestCommand({ options: { race } }, { root, prefix });
}

const scripted = (script: string, more = {}) => ({
  "package.json": JSON.stringify({ scripts: { test: script }, ...more }),
});
const STUB = scripted('echo "Error: no test specified" && exit 1');
const PYTEST = expect.stringMatching(/^(python3 -m )?pytest$/);

test.each([
  [scripted("jest"), "npm test"],
  [{ "package.json": `\ufeff${scripted("jest")["package.json"]}\r\n` }, "npm test"],
  [{ ...scripted("jest"), "pnpm-lock.yaml": "" }, "pnpm test"],
  [{ ...scripted("jest"), "bun.lock": "" }, "bun run test"],
  [{ ...scripted("jest", { packageManager: "yarn@4.1.0" }), "bun.lock": "" }, "yarn test"],
  [STUB, undefined],
  [{ "package.json": "{" }, undefined],
  [{ ...STUB, "Cargo.toml": "" }, "cargo test"],
  [{ "go.mod": "" }, "go test ./..."],
  [{ "pyproject.toml": "[tool.pytest.ini_options]\n" }, PYTEST],
  [{ "tests/unit/test_a.py": "" }, PYTEST],
  [{ "test_a.py": "", ".venv/bin/pytest": "" }, ".venv/bin/python -m pytest"],
  [{ "pyproject.toml": "[project]\n" }, undefined],
  [{ Makefile: "all:\r\n\tcc a.c\r\nlint test: all\r\n\t./a.out\r\n" }, "make test"],
  [{ makefile: "check:\n\t./a.out\n" }, "make check"],
  [{ Makefile: ".PHONY: test\ntest := 1\nunit-test:\n" }, undefined],
])("the usual test command of %j is %j", (files, command) => {
  expect(find(files)).toEqual(command);
});

test("a link among the tests that leads in a circle does not hide them", () => {
  const root = mkdtempSync(path.join(home, "project-"));
  mkdirSync(path.join(root, "tests/fixtures"), { recursive: true });
  writeFileSync(path.join(root, "tests/test_a.py"), "");
  symlinkSync("..", path.join(root, "tests/fixtures/up"));
  expect(findTestCommand({ options: { race: {} } }, { root, prefix: "" })).toEqual(PYTEST);
});

test("the nearest project counts, and the user's own command comes before any", () => {
  const files = {
    "pnpm-lock.yaml": "",
    ...scripted("turbo test"),
    "web/package.json": scripted("jest")["package.json"],
  };
  expect([find(files, "web"), find(files, "web/src")]).toEqual(["pnpm test", "cd ../ && pnpm test"]);
  expect(["just test", ""].map((testCommand) => find(files, "", { testCommand }))).toEqual(["just test", undefined]);
});

test("a test file is told from a source file by its language's own convention", () => {
  const tests = `test/a.js src/__tests__/a.ts src/a.test.ts src/a.spec.tsx app.e2e-spec.ts test.js test-api.js test_a.py
    src/conftest.py app/tests.py pkg/a_test.go lib/a_spec.rb src/test/java/ATest.java Unit/SumTests.cs
    src/Shop.Tests/CartTest.cs src/Bundle/Tests/CartTest.php app/src/androidTest/CartTest.kt ShopTests/Cart.swift
    pkg/testdata/a.json cypress/e2e/a.cy.ts spec/fixtures/a.md test/app/page.tsx app/test/page.test.tsx
    __tests__/app/blog/page.tsx src/app/api/__tests__/route.ts`.split(/\s+/);
  const sources =
    `src/ab-test.ts ab-test.ts SpeedTest.tsx src/SpeedTest.ts src/test-utils.ts lib/load_test.js src/spec.ts
    api-spec.yaml docs/spec.md latest.py src/contest.ts src/main/java/SpeedTest.java src/test_mode.rs
    app/models/lab_test.rb app/Models/LabTest.php src/SpeedTest.cs Sources/Net/SpeedTest.swift
    src/commonMain/SpeedTest.kt src/SpeedTest/Gauge.tsx src/app/test/page.tsx app/tests/[id]/route.ts
    src/routes/test/+page.svelte specs/001-login/tasks.md docs/spec/api.md`.split(/\s+/);
  expect([tests.filter((file) => !isTestFile(file)), sources.filter(isTestFile)]).toEqual([[], []]);
});
