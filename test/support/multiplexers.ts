import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { describeUnless } from "./describe.ts";

export type MultiplexerName = "tmux" | "zellij";
export const MULTIPLEXERS: readonly MultiplexerName[] = ["tmux", "zellij"];

const EXIT_GRACE_MS = 5000;
const SEARCH_PATH = [process.env.PATH, path.resolve(import.meta.dir, "../../.tools/bin")].join(path.delimiter);
const locate = (name: string) => Bun.which(name, { PATH: SEARCH_PATH });

/** A `describe` that needs a multiplexer. Without it the tests skip and say so, or in CI fail. */
export function describeIn(name: MultiplexerName, title: string, body: () => void): void {
  // zellij needs a terminal to draw on, and tmux is that terminal.
  const missing = [name, "tmux"].find((program) => !locate(program));
  describeUnless(missing && `${missing} is not installed`, `${title} (${name})`, body);
}

/** Polls until `read` gives a value that `accept` likes. On a timeout, the error shows the last one. */
export async function waitUntil<T>(
  read: () => T | Promise<T>,
  accept: (value: T) => unknown = Boolean,
  timeout = 20_000,
): Promise<T> {
  const deadline = Date.now() + timeout;
  for (let pause = 25; ; pause = Math.min(pause * 1.1, 250)) {
    const value = await read();
    if (accept(value)) return value;
    if (Date.now() > deadline) {
      throw new Error(
        `Timed out on ${accept}. Last seen:\n${typeof value === "string" ? value : JSON.stringify(value)}`,
      );
    }
    await Bun.sleep(pause);
  }
}

export interface TerminalOptions {
  command: readonly string[];
  /** The whole environment, apart from the multiplexer's own variables and defaults for PATH, HOME, TMPDIR and LANG. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  width?: number;
  height?: number;
}

export interface PaneInfo {
  title: string;
  /** Under zellij, sizes include the pane's frame. */
  width: number;
  height: number;
}

export interface Terminal {
  /** A scratch folder, removed by `stop`. */
  directory: string;
  /** Runs the multiplexer's own CLI against this session. */
  run(...args: string[]): Promise<string>;
  /** Types text into the focused pane. */
  type(text: string): Promise<void>;
  /** Presses keys by their tmux names, such as `Enter`, `Escape` and `C-c`. */
  press(...keys: string[]): Promise<void>;
  /** The text of every pane. */
  capture(): Promise<string>;
  /** The panes, the command's own first unless it was moved. */
  panes(): Promise<PaneInfo[]>;
  /** Whether the command's own pane has the focus. */
  hasFocus(): Promise<boolean>;
  /** Resolves to the screen once it shows `text`. */
  waitForText(text: string | RegExp, timeout?: number): Promise<string>;
  waitForPanes(count: number, timeout?: number): Promise<PaneInfo[]>;
  /** Notes what runs in it now, so that `stop` waits for that even if the command has exited by then. */
  noteProcesses(): void;
  /** Resolves once all that ran in it has exited, and so has let go of its files and database. */
  stop(): Promise<void>;
}

const ZELLIJ_CONFIG = `show_startup_tips false
show_release_notes false
session_serialization false
on_force_close "quit"
keybinds clear-defaults=true {}
`;

/** zellij 0.43 cannot list panes, so they are read off their frames. */
function parseFrames(screen: string): PaneInfo[] {
  const rows = screen.split("\n");
  const columnOf = (row: string, index: number) => Bun.stringWidth(row.slice(0, index));
  return rows.flatMap((row, top) =>
    [...row.matchAll(/┌ ?([^┐]*?) ?─*(?: SCROLL[^┐]*)?┐/g)].map((frame) => {
      const isBottom = (below: string) =>
        [...below.matchAll(/└/g)].some((corner) => columnOf(below, corner.index) === columnOf(row, frame.index));
      return {
        title: frame[1] ?? "",
        width: Bun.stringWidth(frame[0]),
        height: rows.slice(top).findIndex(isBottom) + 1,
      };
    }),
  );
}

/** The processes whose command line mentions `text`, as `ps` shows it to every user. */
export function findProcesses(text: string): { pid: number; residentKb: number; line: string }[] {
  const lines = Bun.spawnSync(["ps", "-A", "-ww", "-o", "pid=,rss=,args="]).stdout.toString().split("\n");
  return lines
    .filter((line) => line.includes(text))
    .map((line) => {
      const [pid, residentKb] = line.trim().split(/\s+/, 2).map(Number);
      return { pid, residentKb, line };
    });
}

/** The parent of each process that has not exited. */
function listParents(): Map<number, number> {
  const lines = Bun.spawnSync(["ps", "-A", "-o", "pid=,ppid=,stat="]).stdout.toString().trim().split("\n");
  const living = lines.map((line) => line.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith("Z"));
  return new Map(living.map(([pid, parent]) => [Number(pid), Number(parent)]));
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just exited.
  }
}

/** Starts a private tmux or zellij, with no user configuration, running one command. */
export async function startTerminal(name: MultiplexerName, options: TerminalOptions): Promise<Terminal> {
  // Not under TMPDIR, which may be too long for a socket's path.
  const directory = mkdtempSync("/tmp/mux-");
  const inside = (file: string) => path.join(directory, file);
  for (const program of new Set([name, "tmux"])) symlinkSync(locate(program) ?? program, inside(program));
  const env = {
    HOME: directory,
    TMPDIR: directory,
    LANG: "C.UTF-8",
    SHELL: "/bin/sh",
    ...options.env,
    // First, so that the code under test finds the multiplexer under test.
    PATH: [directory, options.env?.PATH ?? "/usr/bin:/bin"].join(path.delimiter),
    ZELLIJ_SOCKET_DIR: inside("sockets"),
  };
  const cwd = options.cwd ?? directory;
  const exec = async (program: string, args: readonly string[]) =>
    (await promisify(execFile)(inside(program), args, { env, cwd, timeout: 20_000 })).stdout;
  const tmux = (...args: string[]) => exec("tmux", ["-u", "-S", inside("tmux.socket"), ...args]);
  // As in src/panes/zellij.ts: its CLI now and then misses a live session.
  const zellij = async (...args: string[]): Promise<string> => {
    const missed = (error) =>
      /no active session|Session 'test' not found/.test(error.stderr) ? undefined : Promise.reject(error);
    const run = () => exec("zellij", ["--session", "test", ...args]).catch(missed);
    return waitUntil(run, (output) => output !== undefined);
  };

  // Through `env`, because tmux gives a command of one word to a shell.
  let command = ["env", ...options.command];
  if (name === "zellij") {
    const words = options.command.map((word) => JSON.stringify(word)).join(" ");
    writeFileSync(inside("config.kdl"), ZELLIJ_CONFIG);
    writeFileSync(inside("layout.kdl"), `layout {\n pane name="main" command="env" {\n args ${words}\n }\n}\n`);
    command = ["env", "-u", "TMUX", "-u", "TMUX_PANE", inside("zellij"), "--config", inside("config.kdl")];
    command.push("--session", "test", "--new-session-with-layout", inside("layout.kdl"));
  }
  writeFileSync(inside("tmux.conf"), "set -g status off\nset -s escape-time 0\n");
  const size = ["-x", String(options.width ?? 200), "-y", String(options.height ?? 50)];
  const server = await tmux("-f", inside("tmux.conf"), "new-session", "-dPF", "#{pid}", ...size, "--", ...command);

  const started = new Set([Number(server)]);
  /** Ours is the one whose socket is in our own folder. */
  const findZellijServers = () => (name === "zellij" ? findProcesses(` --server ${env.ZELLIJ_SOCKET_DIR}/`) : []);
  /** Also forgets those that have exited, whose ids may be given out again. */
  function noteProcesses() {
    const parents = listParents();
    for (const { pid } of findZellijServers()) started.add(pid);
    for (const known of started) {
      if (!parents.has(known)) started.delete(known);
      for (const [pid, parent] of parents) if (parent === known) started.add(pid);
    }
    return started.size;
  }

  const listTmux = async (format: string) => (await tmux("list-panes", "-F", format)).split("\n").filter(Boolean);

  async function capture() {
    // One process while there is one pane, since tests look many times a second.
    const [count, ...screen] = (
      await tmux("display-message", "-p", "#{window_panes}", ";", "capture-pane", "-p")
    ).split("\n");
    if (count === "1") return screen.join("\n");
    const ids = await listTmux("#{pane_id}");
    // A pane may close between the two calls.
    return (await Promise.all(ids.map((id) => tmux("capture-pane", "-p", "-t", id).catch(() => "")))).join("\n");
  }

  async function panes(): Promise<PaneInfo[]> {
    if (name === "zellij") return parseFrames(await tmux("capture-pane", "-p"));
    return (await listTmux("#{pane_width} #{pane_height} #{pane_title}")).map((line) => {
      const [width, height, ...title] = line.split(" ");
      return { title: title.join(" "), width: Number(width), height: Number(height) };
    });
  }

  return {
    directory,
    run: name === "tmux" ? tmux : zellij,
    type: async (text) => void (await tmux("send-keys", "-l", "--", text.replace(/;$/, "\\;"))),
    press: async (...keys) => void (await tmux("send-keys", ...keys)),
    capture,
    panes,
    hasFocus: async () =>
      name === "tmux"
        ? (await tmux("display-message", "-p", "#{pane_id}")).trim() === "%0"
        : /terminal_0\b/.test(await zellij("action", "list-clients")),
    waitForText: (text, timeout) =>
      waitUntil(capture, (screen) => (typeof text === "string" ? screen.includes(text) : text.test(screen)), timeout),
    waitForPanes: (count, timeout) => waitUntil(panes, (list) => list.length === count, timeout),
    noteProcesses,
    async stop() {
      noteProcesses();
      // `kill-session` can leave zellij's server running.
      for (const { pid } of findZellijServers()) kill(pid);
      await tmux("kill-server").catch(() => {});
      const untilExited = (timeout?: number) => waitUntil(noteProcesses, (count) => count === 0, timeout);
      await untilExited(EXIT_GRACE_MS).catch(() => {
        started.forEach(kill);
        return untilExited();
      });
      rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
