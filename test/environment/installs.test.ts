// What an attempt installs stays its own: the user's environment is as it was, and the next run starts clean.
import { beforeAll, expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { findNamedVenvs } from "../../src/race/environment/python-layers.ts";
import { describeUnless } from "../support/describe.ts";
import {
  CARGO_BIN,
  cargoProblem,
  describeBothWays,
  lacks,
  makeFolder,
  makeRepo,
  open,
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

const PIP = "install -q --no-index --no-build-isolation --no-compile --disable-pip-version-check";
const listAll = (folder) => sh(folder, "find . -name __pycache__ -prune -o ! -type d -exec cksum {} + | sort");
const PROJECT = `mkdir -p src/cart; echo 'whose = "user"' > src/cart/__init__.py; printf '*.egg-info\\n__pycache__\\n' > .gitignore`;
const PYPROJECT = `printf '[project]\\nname = "cart"\\nversion = "1"\\n' > pyproject.toml`;
const SETUP_PY = `echo 'import setuptools; setuptools.setup(name="cart", package_dir={"": "src"}, packages=["cart"])' > setup.py`;

/** A wheel of the module `extra`, with a program of that name. */
function makeWheel(version) {
  const info = `extra-${version}.dist-info`;
  const folder =
    makeFolder(`mkdir ${info}; echo 'version = ${version}; main = lambda: print(version)' > extra.py; cd ${info}
    printf 'Metadata-Version: 2.1\\nName: extra\\nVersion: ${version}\\n' > METADATA; touch RECORD
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > WHEEL
    printf '[console_scripts]\\nextra = extra:main\\n' > entry_points.txt
    cd ..; ${PYTHON} -m zipfile -c extra-${version}-py3-none-any.whl extra.py ${info}`);
  return `${folder}/extra-${version}-py3-none-any.whl`;
}

/** As after `pip install -e .` in `tree`. */
function makeVenv(tree, venv = `${makeFolder()}/venv`) {
  sh("/", `${PYTHON} -m venv --system-site-packages --without-pip ${venv}`);
  sh(
    venv,
    `cd lib/*/site-packages; echo ${tree}/src > __editable__.cart-1.pth; mkdir cart-1.dist-info; cd cart-1.dist-info
    printf 'Metadata-Version: 2.1\\nName: cart\\nVersion: 1\\n' > METADATA; echo __editable__.cart-1.pth,, > RECORD`,
  );
  sh(
    venv,
    `printf '#!${venv}/bin/python\\nfrom pip._internal.cli.main import main\\nexit(main())' > bin/pip; chmod +x bin/pip`,
  );
  return venv;
}

describeUnless(pythonProblem, "Python", () => {
  const wheels = {};
  beforeAll(() => Object.assign(wheels, { 1: makeWheel(1), 2: makeWheel(2) }));

  describeBothWays("a virtualenv outside the tree", (sandbox) => {
    test.each([
      sandbox ? ["activated", SETUP_PY] : ["activated", PYPROJECT],
      sandbox ? ["named", PYPROJECT] : ["named", SETUP_PY],
    ])("%s: an editable install and an undeclared package reach nobody else", async (how, manifest) => {
      const repo = await makeRepo(`${PROJECT}; ${manifest}`);
      const venv = makeVenv(repo.root);
      const bin = how === "named" ? `${venv}/bin/` : "";
      if (!bin) setVariables({ VIRTUAL_ENV: venv, PATH: `${venv}/bin:${process.env.PATH}` });
      const before = listAll(venv);
      const folder = await takeFolder(repo);
      const [attempt, rival] = [await openIn(folder, { sandbox }), await open(repo, { sandbox, attempt: 2 })];
      const show = `${bin}python -c 'import cart, importlib.util as u; print(cart.whose, bool(u.find_spec("extra")))'`;
      await attempt.its(`echo 'whose = "first"' > src/cart/__init__.py; ${bin}pip ${PIP} -e . ${wheels[1]}`);
      await rival.its(`echo 'whose = "second"' > src/cart/__init__.py`);
      expect([await attempt.its(`${show}; extra`), await rival.ours(show)]).toEqual(["first True\n1", "second False"]);
      await attempt.close();
      expect(await (await openIn(folder, { sandbox })).ours(show)).toBe("first False");
      expect([listAll(venv), sh("/", show)]).toEqual([before, "user False"]);
    });
  });

  test("an upgrade, an uninstall and --user leave the user's packages alone", async () => {
    const repo = await makeRepo(PROJECT);
    const [venv, home] = [makeVenv(repo.root), makeFolder()];
    setVariables({ HOME: home, PIP_NO_CACHE_DIR: "1" });
    sh("/", `${venv}/bin/pip ${PIP} ${wheels[1]}`);
    const before = listAll(venv);
    const attempt = await open(repo);
    await attempt.its(`${venv}/bin/pip uninstall -qy cart; ${venv}/bin/pip ${PIP} ${wheels[2]}`);
    expect([await attempt.its(`${venv}/bin/extra`), listAll(venv)]).toEqual(["2", before]);
    const rival = await open(repo, { attempt: 2 });
    await rival.its(`${PYTHON} -m pip ${PIP} --user ${wheels[2]}`);
    expect([await rival.its("extra"), existsSync(`${home}/.local`)]).toEqual(["2", false]);
  });

  test("an installer that skips our hook, as uv and Poetry do, finds the attempt's own virtualenv", async () => {
    const repo = await makeRepo(PROJECT);
    const hash = (project) => createHash("sha256").update(project).digest("base64url").slice(0, 8);
    const cache = makeFolder();
    const venv = makeVenv(repo.root, `${cache}/virtualenvs/cart-${hash(repo.root)}-py3`);
    const ask = `-I -c 'import cart, sys; print(cart.__file__, sys.prefix.startswith("${cache}"))'`;
    setVariables({ POETRY_CACHE_DIR: cache });
    const found = await open(repo);
    const python = `$POETRY_VIRTUALENVS_PATH/cart-${hash(found.root)}-py3/bin/python`;
    expect(await found.its(`${python} ${ask}`)).toBe(`${found.root}/src/cart/__init__.py False`);
    setVariables({ VIRTUAL_ENV: venv });
    const active = await open(repo, { attempt: 2 });
    expect(await active.its(`$VIRTUAL_ENV/bin/python ${ask}`)).toBe(`${active.root}/src/cart/__init__.py False`);
  });

  describeUnless(sandboxProblem, "the sandbox", () => {
    test("keeps a virtualenv that is active, or that a command names, from any write", async () => {
      const repo = await makeRepo(PROJECT);
      const [active, named] = [makeVenv(repo.root), makeVenv(repo.root)];
      setVariables({ VIRTUAL_ENV: active });
      const protectedPaths = findNamedVenvs(repo.root, [`${named}/bin/pytest`, "/bin/sh", "-q"]);
      const attempt = await open(repo, { sandbox: true, protectedPaths });
      const { output } = await attempt.run(`touch ${active}/x ${named}/x`);
      expect(output.match(/Read-only file system/g)).toHaveLength(2);
    });
  });

  test("a virtualenv that the attempt makes is an ordinary one", async () => {
    const [attempt, venv] = [await open(await makeRepo()), makeFolder()];
    const make = `${PYTHON} -m venv --system-site-packages --without-pip ${venv}`;
    expect(await attempt.its(`${make}; ${venv}/bin/python -m pip ${PIP} ${wheels[1]}; ${venv}/bin/extra`)).toBe("1");
  });
});

test("conda is kept from changing the user's environments, and says what to do", async () => {
  const bin = makeFolder(`printf '#!/bin/sh\\necho ran "$@"' > conda; chmod +x conda`);
  setVariables({ PATH: `${bin}:${process.env.PATH}` });
  const attempt = await open(await makeRepo());
  for (const words of ["install -y extra", "remove -n mine extra", "env update -f environment.yml"])
    expect(await attempt.run(`conda ${words}`)).toMatchObject({
      exitCode: 1,
      output: expect.stringContaining("--prefix"),
    });
  for (const words of ["run -n mine pip install .", "install --prefix=env extra", "env update -p env", "list"])
    expect(await attempt.its(`conda ${words}`)).toBe(`ran ${words}`);
});

async function checkInstall(repo, command, usersFolder) {
  const before = listAll(usersFolder);
  const [attempt, rival] = [await open(repo), await open(repo, { attempt: 2 })];
  expect(await attempt.its(`{ ${command}; } >/dev/null 2>&1; cart`)).toBe("cart");
  expect([(await rival.run("cart")).exitCode, listAll(usersFolder)]).toEqual([127, before]);
  return attempt;
}

describeUnless(lacks("npm --version"), "npm", () => {
  test.each(["~/.npmrc", "nvm"])("link stays the attempt's own, with the prefix from %s", async (how) => {
    const repo = await makeRepo(`echo '{"name":"cart","version":"1.0.0","bin":"cli"}' > package.json
      printf '#!/bin/sh\\necho cart' > cli; chmod +x cli`);
    const prefix = makeFolder("mkdir -p etc lib/node_modules/@mine/tool; echo init-license=Mine > etc/npmrc");
    const home = makeFolder(how === "nvm" ? ":" : `echo prefix=${prefix} > .npmrc`);
    setVariables({ HOME: home, npm_config_prefix: undefined, npm_config_globalconfig: undefined });
    setVariables({ npm_config_userconfig: undefined, npm_config_update_notifier: "false", NVM_DIR: undefined });
    if (how === "nvm") setVariables({ NVM_DIR: home, npm_config_prefix: prefix });
    const attempt = await checkInstall(repo, "npm link --offline --no-audit", prefix);
    expect(await attempt.its("ls $(npm root -g)/@mine; npm config get init-license")).toBe("tool\nMine");
  });
});

describeUnless(cargoProblem, "cargo", () => {
  test("install stays the attempt's own", async () => {
    const repo = await makeRepo(`mkdir src; echo 'fn main() { println!("cart") }' > src/main.rs
      printf '[package]\\nname = "cart"\\nversion = "0.1.0"\\n' > Cargo.toml`);
    const home = makeFolder("mkdir bin");
    setVariables({ CARGO_HOME: home, PATH: `${home}/bin:${CARGO_BIN}:${process.env.PATH}` });
    await checkInstall(repo, "cargo install --offline --debug --path .", `${home}/bin`);
  });
});

describeUnless(lacks("go version"), "go", () => {
  test("install stays the attempt's own", async () => {
    const repo = await makeRepo(`echo 'module cart' > go.mod
      echo 'package main; import "os"; func main() { os.Stdout.WriteString("cart") }' > main.go`);
    const bin = makeFolder();
    setVariables({ GOBIN: bin, PATH: `${bin}:${process.env.PATH}` });
    await checkInstall(repo, "go install .", bin);
  });
});
