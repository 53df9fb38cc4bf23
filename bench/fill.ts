// Filling attempts' folders, without OpenCode. It compares with the first release, so it needs this repository's history.
import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { interleave, printRatio, printRow, timed } from "./report.ts";

const PROJECT = path.join(import.meta.dir, "..");
const FIRST_RELEASE = "0b47a7f";
const ENTRIES = 57_000;
/** Leaves out the programs that this project's tests run, which would make the tree several gigabytes. */
const MAX_FILE_BYTES = 200_000;

interface Figures {
  acquireMs: number;
  heldMs: number;
  peakMb: number;
  /** After the folders have been saved and released too. */
  finalPeakMb: number;
}

/** Installs this project's own packages in `root`, again and again in subfolders, until there are enough entries. */
function installPackages(root: string): string {
  const installed = fs.realpathSync(path.join(PROJECT, "node_modules"));
  let [entries, bytes] = [0, 0];
  const filter = (file: string): boolean => {
    const { size } = fs.lstatSync(file);
    if (entries >= ENTRIES || size > MAX_FILE_BYTES) return false;
    entries++;
    bytes += size;
    return true;
  };
  for (let copy = 0; entries < ENTRIES; copy++) {
    const target = path.join(root, `pkg${copy}`, "node_modules");
    fs.cpSync(installed, target, { recursive: true, verbatimSymlinks: true, filter });
  }
  return `${entries.toLocaleString("en")} entries and ${(bytes / 2 ** 20).toFixed(0)} MB`;
}

export async function benchFill(): Promise<void> {
  const base = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "boomerang-fill-")));
  const env = { PATH: process.env.PATH, HOME: base, GIT_CONFIG_NOSYSTEM: "1" };
  const run = async (cwd: string, program: string, args: string[], more = {}): Promise<string> =>
    (await promisify(execFile)(program, args, { cwd, env: { ...env, ...more } })).stdout;

  const makeRepo = async (name: string, files: number): Promise<string> => {
    const root = path.join(base, name);
    for (let index = 0; index < files; index++) {
      const folder = path.join(root, `pkg${index % 200}`);
      fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(path.join(folder, `file${index}.ts`), `export const value = ${index};\n`);
    }
    const commit = ["-c", "user.name=b", "-c", "user.email=b@localhost", "-c", "gc.auto=0", "commit", "-qm", "first"];
    for (const args of [["init", "-q"], ["add", "-A"], commit]) await run(root, "git", args);
    return root;
  };
  const dataOf = (release: string): string => path.join(base, release === PROJECT ? "data" : "first-data");
  /** With two rounds, the figures are those of a process that has raced before. */
  const fill = async (release: string, root: string, rounds: number): Promise<Figures> => {
    const args = [path.join(import.meta.dir, "fill-job.ts"), path.join(release, "src"), root, String(rounds)];
    return JSON.parse(await run(base, process.execPath, args, { XDG_DATA_HOME: dataOf(release) }));
  };
  const repeat = (release: string, root: string) => async () => (await fill(release, root, 2)).acquireMs;
  const afresh = (release: string, root: string) => async () => {
    fs.rmSync(dataOf(release), { recursive: true });
    // Otherwise one side would wait for the disk to take what the other wrote.
    await run(base, "sync", []);
    return (await fill(release, root, 1)).acquireMs;
  };

  try {
    const first = path.join(base, "first");
    fs.mkdirSync(first);
    execFileSync("git", ["archive", "-o", `${first}.tar`, FIRST_RELEASE, "src"], { cwd: PROJECT });
    await run(first, "tar", ["-xf", `${first}.tar`]);

    const app = await makeRepo("app", 200);
    const size = installPackages(app);
    const [ours, theirs] = [await fill(PROJECT, app, 1), await fill(first, app, 1)];
    const both = (name: keyof Figures, unit: string): string =>
      `${ours[name].toFixed(0)} ${unit} (first release: ${theirs[name].toFixed(0)} ${unit})`;
    const measure = `Filling three folders with node_modules of ${size}`;
    printRow(`${measure}: the process's peak memory`, both("peakMb", "MB"), "< 150 MB", ours.peakMb < 150);
    printRow("The same, through saving and release", both("finalPeakMb", "MB"), "< 150 MB", ours.finalPeakMb < 150);
    printRow("The same: longest hold of the event loop", both("heldMs", "ms"), "≤ 100 ms", ours.heldMs <= 100);
    printRatio(
      "The same: time, against the first release",
      await interleave(3, afresh(PROJECT, app), afresh(first, app), 0),
      1,
    );
    printRatio(
      "Filling them again, against the same",
      await interleave(3, repeat(PROJECT, app), repeat(first, app), 0),
      0.5,
    );

    const large = await makeRepo("large", 20_000);
    const addWorktrees = async (): Promise<number> => {
      const folders = [1, 2, 3].map((number) => path.join(base, `bare${number}`));
      const add = (folder: string) => run(large, "git", ["worktree", "add", "-q", "--detach", folder]);
      const elapsed = await timed(() => Promise.all(folders.map(add)));
      for (const folder of folders) await run(large, "git", ["worktree", "remove", "--force", folder]);
      return elapsed;
    };
    printRatio(
      "Filling three folders of 20,000 tracked files again, against three `git worktree add`",
      await interleave(3, repeat(PROJECT, large), addWorktrees, 0),
      0.35,
    );
  } finally {
    fs.rmSync(base, { recursive: true, force: true });
  }
}
