import { afterEach, describe } from "bun:test";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { describeSandboxProblem } from "../../src/format/people/race-notes.ts";
import { openEnvironment } from "../../src/race/environment/open.ts";
import { chooseSandbox } from "../../src/race/environment/sandbox.ts";
import { wrapShell } from "../../src/race/environment/shell.ts";
import { describeUnless } from "../support/describe.ts";
import { makeFolder, setEnv, startRace, useSandbox } from "../workspace/fixture.ts";

export { makeFolder, makeRepo, read, sh } from "../workspace/fixture.ts";

const { problem } = await chooseSandbox({}, "auto");
export const sandboxProblem = problem && describeSandboxProblem(problem);

/** Why a command that shows a tool to be installed fails, if it does. */
export function lacks(command) {
  return spawnSync("sh", ["-c", command]).status === 0 ? undefined : `\`${command}\` fails`;
}

export const PYTHON = "/usr/bin/python3";
export const pythonProblem = lacks(`${PYTHON} -c 'import venv, setuptools, wheel, pip'`);
export const cargoProblem = lacks("cargo --version");
/** The toolchain itself: rustup's stand-ins would look for it in the throwaway home. */
export const CARGO_BIN = `${spawnSync("sh", ["-c", "rustc --print sysroot"], { encoding: "utf8" }).stdout.trim()}/bin`;

export function describeBothWays(title, body) {
  describe(`${title}, without the sandbox`, () => body(false));
  describeUnless(sandboxProblem, `${title}, in the sandbox`, () => body(true));
}

const undo = [];

/** A throwaway home for the file, and a clean-up after each test. */
export function useEnvironments() {
  useSandbox();
  afterEach(async () => {
    for (const step of undo.splice(0).reverse()) await step();
  });
}

export const afterTest = (step) => undo.push(step);

/** Sets the user's variables for one test. */
export function setVariables(values) {
  const old = setEnv(values);
  afterTest(() => setEnv(old));
}

export async function takeFolder(repo, attempt = 1) {
  const worktree = await (await startRace(repo)).acquire(attempt);
  afterTest(() => worktree.release());
  return { repo, root: worktree.root, directory: worktree.directory, attempt };
}

/** Runs a wrapper as OpenCode does: in a process group of its own. */
export async function runShell(shell, args, cwd, env = process.env) {
  const child = spawn(shell, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const [exitCode] = await once(child, "close");
  return { exitCode, output };
}

export async function openIn(folder, options = {}) {
  const environment = await openEnvironment({ ...folder, sandbox: false, ...options });
  afterTest(() => environment.close());
  const orThrow = ({ exitCode, output }) => {
    if (exitCode !== 0) throw new Error(`exit ${exitCode}: ${output}`);
    return output.trim();
  };
  const run = (command, more = {}) => environment.run(command, { timeoutMs: 80_000, ...more });
  const wrapper = wrapShell(folder.directory, "bash");
  return {
    ...folder,
    ...environment,
    hasRun: () => environment.hasRun(),
    stopProcesses: () => environment.stopProcesses(),
    close: () => environment.close(),
    run,
    wrapper,
    /** The output of one of our commands, which must succeed. */
    ours: async (command) => orThrow(await run(command)),
    /** The same, for the attempt's own shell. */
    its: async (command) => orThrow(await runShell(wrapper, ["-c", command], folder.directory)),
  };
}

export async function open(repo, options = {}) {
  return openIn(await takeFolder(repo, options.attempt), options);
}

/** A pipe whose reader ends only when every process that holds it open has. */
export function watchPipe() {
  const pipe = `${makeFolder("mkfifo pipe")}/pipe`;
  const reader = spawn("cat", [pipe]);
  afterTest(() => reader.kill());
  return { hold: `exec 3>${pipe}; echo >&3`, opened: once(reader.stdout, "data"), closed: once(reader, "exit") };
}

export function isRunning(pid) {
  return /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(Number(pid))], { encoding: "utf8" }).stdout.trim());
}
