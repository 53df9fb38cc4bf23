// Real toolchains, with no configuration: a copy passes as it is, and fails once its code is broken.
import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { couldNotLoad } from "../../src/util/excerpt.ts";
import { describeUnless } from "../support/describe.ts";
import {
  CARGO_BIN,
  cargoProblem,
  lacks,
  makeFolder,
  makeRepo,
  openIn,
  PYTHON,
  pythonProblem,
  sandboxProblem,
  setVariables,
  sh,
  takeFolder,
  useEnvironments,
} from "./fixture.ts";

useEnvironments();

function write(root, files) {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    writeFileSync(path.join(root, file), content);
  }
  return root;
}

const makeProject = (files, after) => makeRepo(`cp -R ${write(makeFolder(), files)}/. .`, after);

/** Breaks one attempt before a correct one builds, so that a build folder they shared would make it look fresh. */
async function checkProject(repo, command, breakage) {
  const before = sh(repo.root, "git status --short --ignored");
  const failures = [];
  for (const sandbox of sandboxProblem ? [false] : [false, true]) {
    const broken = await openIn(await takeFolder(repo, 1), { sandbox });
    const correct = await openIn(await takeFolder(repo, 2), { sandbox });
    write(broken.root, breakage);
    await correct.its(command);
    const failure = await broken.run(command);
    failures.push(failure);
    expect(failure).toMatchObject({ couldNotRun: false, timedOut: false });
    expect(failure.exitCode).toBeGreaterThan(0);
  }
  expect(sh(repo.root, "git status --short --ignored")).toBe(before);
  return failures[0];
}

test("JavaScript, with a linked package and a program in node_modules", async () => {
  const files = {
    ".gitignore": "node_modules\n",
    "packages/cart/index.js": "exports.total = 6;",
    "cart.test.js": `require("node:test")("total", () => require("node:assert").equal(require("cart").total, 6));`,
  };
  const install = `mkdir -p node_modules/.bin; ln -s ../packages/cart node_modules/cart
    echo 'node --test cart.test.js' > node_modules/.bin/check; chmod +x node_modules/.bin/check`;
  const repo = await makeProject(files, install);
  setVariables({ PATH: `${repo.root}/node_modules/.bin:${process.env.PATH}` });
  const { excerpt } = await checkProject(repo, "check", { "packages/cart/index.js": "exports.total = 5;" });
  expect([excerpt, couldNotLoad(excerpt)]).toEqual([expect.stringContaining("5 == 6"), false]);
});

describeUnless(pythonProblem, "Python with an editable install", () => {
  const CHECK = "-B -c 'import cart; assert cart.total == 6'";
  const makePackage = (folder, install) =>
    makeProject(
      {
        ".gitignore": ".venv\n*.egg-info\n__pycache__\nbuild\n",
        "pyproject.toml": '[project]\nname = "cart"\nversion = "1"\n[project.scripts]\ncheck = "cart:check"\n',
        [`${folder}/__init__.py`]: "total = 6\ndef check(): assert total == 6\n",
      },
      install,
    );
  const install = (venv) =>
    `${PYTHON} -m venv --system-site-packages --without-pip ${venv}
    ${venv}/bin/python -m pip install -q --no-index --no-build-isolation -e .`;
  const broken = (folder) => ({ [`${folder}/__init__.py`]: "total = 5\ndef check(): assert total == 6\n" });

  test("in the tree's .venv, activated", async () => {
    const repo = await makePackage("src/cart", install(".venv"));
    setVariables({ VIRTUAL_ENV: `${repo.root}/.venv`, PATH: `${repo.root}/.venv/bin:${process.env.PATH}` });
    expect((await checkProject(repo, "check", broken("src/cart"))).excerpt).toContain("AssertionError");
  });

  // setuptools writes a .pth file for the first layout, and an import hook for the second.
  test.each(["src/cart", "cart"])("in a virtualenv elsewhere that only the command names: %s", async (folder) => {
    const venv = makeFolder();
    const repo = await makePackage(folder, install(venv));
    expect((await checkProject(repo, `${venv}/bin/check`, broken(folder))).excerpt).toContain("AssertionError");
  });

  test("the user's own sitecustomize still runs", async () => {
    const repo = await makePackage("cart");
    setVariables({ PYTHONPATH: write(makeFolder(), { "sitecustomize.py": "print('theirs')" }) });
    expect(await (await openIn(await takeFolder(repo))).ours(`${PYTHON} ${CHECK}`)).toBe("theirs");
  });
});

describeUnless(cargoProblem, "Rust", () => {
  const files = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test] fn total() {}",
  };

  test.each(["a variable", "the config"])("with a shared target folder set by %s", async (how) => {
    const shared = makeFolder();
    const config = how === "the config" ? { "config.toml": `[build]\ntarget-dir = "${shared}"\n` } : {};
    setVariables({
      PATH: `${CARGO_BIN}:${process.env.PATH}`,
      CARGO_HOME: write(makeFolder(), config),
      CARGO_TARGET_DIR: how === "a variable" ? shared : undefined,
    });
    const breakage = { "src/lib.rs": 'pub fn total() -> u32 { "six" }' };
    const { excerpt } = await checkProject(await makeProject(files), "cargo test --offline --lib", breakage);
    expect([excerpt, couldNotLoad(excerpt)]).toEqual([expect.stringContaining("mismatched types"), true]);
    expect(sh(shared, "ls -A")).toBe("");
  });
});

describeUnless(lacks("go version"), "Go", () => {
  test("builds and tests, never from cached results, and keeps the user's flags", async () => {
    const repo = await makeProject({
      "go.mod": "module cart\ngo 1.18\n",
      "cart.go": "//go:build mine\npackage cart\nconst Total = 6\n",
      "cart_test.go":
        'package cart\nimport "testing"\nfunc TestTotal(t *testing.T) { if Total != 6 { t.Error(Total) } }\n',
    });
    setVariables({ GOFLAGS: undefined, GOENV: `${write(makeFolder(), { env: "GOFLAGS=-tags=mine\n" })}/env` });
    const command = "go build ./... && go test ./... && go test ./... | grep -v cached";
    const { excerpt } = await checkProject(repo, command, { "cart.go": "package cart\nconst Total = 5\n" });
    expect(excerpt).toContain("--- FAIL: TestTotal");
  });
});

describeUnless(lacks("make --version && cc --version"), "C with make", () => {
  test("with CFLAGS that name the user's tree, and their own build lying there", async () => {
    const files = {
      ".gitignore": "app\n",
      Makefile: "test: app\n\t./app\n",
      "app.c": "#include <total.h>\nint main(void) { return TOTAL != 6; }\n",
      "include/total.h": "#define TOTAL 6\n",
    };
    const repo = await makeProject(files, "make -s CFLAGS=-Iinclude");
    setVariables({ CFLAGS: `-O0 -I${repo.root}/include` });
    const { excerpt } = await checkProject(repo, "make", { "include/total.h": "#define TOTAL 5\n" });
    expect(excerpt).toContain("Error 1");
  });
});
