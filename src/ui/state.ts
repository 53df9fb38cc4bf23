// What this terminal is showing, and the forks of that chat.
import { setTimeout as delay } from "node:timers/promises";
import { createEffect, createMemo, createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { Lineage } from "../fork/store/lineage.ts";
import type { ForkView } from "../fork/view.ts";
import type { Options } from "../options.ts";
import { messageOf } from "../util/errors.ts";
import { isRunning } from "./fork-lines.ts";
import type { ChatMarks, Terminal } from "./terminal.ts";

const TICK_MS = 1000;
const ARRIVAL_POLL_MS = 50;
const ARRIVAL_POLLS = 40;

export interface ShownSession {
  sessionID: string;
  /** The main chat that it is, or belongs to. */
  chat: string;
  role: "main" | "side" | "fork";
  lineage: Lineage;
}

export interface Ui {
  terminal: Terminal;
  /** Undefined until the server half has answered. */
  options(): Options | undefined;
  /** The session on screen, or behind our page. */
  shown(): ShownSession | undefined;
  /** The id of its main chat, and the marks in that. */
  chat(): string | undefined;
  marks(): ChatMarks;
  /** Oldest first. */
  forks(): ForkView[];
  /** Whether `source` is the chat on screen, or one whose forks it took over in a handoff or fallback. */
  isOurs(source: string): boolean;
  /** The chat to act on a fork from: the one on screen, unless it is another chat's fork. */
  chatOf(fork: ForkView): string;
  /** The newest that is known of it. */
  latest(fork: ForkView): ForkView;
  /** Moves on each second while something runs. */
  now(): number;
  tickWhile(runs: () => boolean): void;
  /** Loads the chat's forks again. */
  refresh(): Promise<void>;
  /** Runs what the user asked for, and shows them any failure. */
  guard(work: () => Promise<unknown>): Promise<void>;
  /** Puts one of ours in the palette, and with `slash` in the prompt's list, for as long as the calling effect. */
  addCommand(name: string, title: string, run: () => unknown, slash?: true): void;
}

/** Asks again when what `request` reads changes, and drops an answer that a newer request has overtaken. */
export function follow<Value>(request: () => Promise<Value> | undefined): () => { value?: Value; error?: string } {
  const [result, setResult] = createSignal<{ value?: Value; error?: string }>({});
  createEffect(() => {
    let current = true;
    onCleanup(() => {
      current = false;
    });
    setResult({});
    request()?.then(
      (value) => current && setResult({ value }),
      (error: unknown) => current && setResult({ error: messageOf(error) }),
    );
  });
  return result;
}

export function repeatWhile(holds: () => boolean, intervalMs: number, run: () => unknown): void {
  const isOn = createMemo(holds);
  createEffect(() => {
    if (!isOn()) return;
    const timer = setInterval(run, intervalMs);
    onCleanup(() => clearInterval(timer));
  });
}

function followScreen(terminal: Terminal): () => ShownSession | undefined {
  let last: string | undefined;
  const id = createMemo(() => {
    const screen = terminal.screen();
    if (screen.type !== "page") last = screen.type === "session" ? screen.id : undefined;
    return last;
  });
  async function describe(sessionID: string): Promise<ShownSession> {
    const lineage = await terminal.call("lineage", { sessionID });
    const { fork } = lineage;
    const role = !fork ? "main" : fork.kind === "side" && fork.id === sessionID ? "side" : "fork";
    return { sessionID, chat: fork?.source ?? sessionID, role, lineage };
  }
  // With no server half there is nothing to show, which start-up has said already.
  const found = follow(() => (id() ? describe(id() as string) : undefined));
  return createMemo(() => (found().value?.sessionID === id() ? found().value : undefined));
}

/** Each keeps its place, and an answer that was under way cannot undo a newer event. */
function mergeForks(known: ForkView[], news: ForkView[]): ForkView[] {
  const merged = new Map(known.map((fork) => [fork.id, fork]));
  for (const fork of news) if (fork.at >= (merged.get(fork.id)?.at ?? 0)) merged.set(fork.id, fork);
  return [...merged.values()];
}

/**
 * Where the user is, if that is the chat `source` or one of its side chats. A command typed on the home screen can
 * be answered before the host has moved to the new chat, so that is waited for.
 */
export async function findUserIn({ terminal, shown }: Ui, source: string): Promise<ShownSession | undefined> {
  for (let polls = 0; !shown() && terminal.screen().type !== "other" && polls < ARRIVAL_POLLS; polls++)
    await delay(ARRIVAL_POLL_MS);
  const here = shown();
  return here?.chat === source && here.role !== "fork" ? here : undefined;
}

async function loadOptions(terminal: Terminal, shown: Ui["shown"]): Promise<Options | undefined> {
  const { options, problems, blocked } = await terminal.call("settings", {}).catch((error: unknown) => ({
    options: undefined,
    problems: [messageOf(error)],
    blocked: undefined,
  }));
  const message = [...problems, ...(blocked ? ["No fork starts until this is fixed."] : [])].join("\n");
  // A pane that is attached to a fork need not repeat them.
  if (message && shown()?.role !== "fork") terminal.toast({ level: "error", message, durationMs: 20_000 });
  return options;
}

export function createUi(host: Terminal): Ui {
  // A call reads the host's sessions to find its directory, and must not be made again whenever they change.
  const terminal: Terminal = { ...host, call: (name, input) => untrack(() => host.call(name, input)) };
  const shown = followScreen(terminal);
  const [options, setOptions] = createSignal<Options | undefined>(undefined);
  void loadOptions(terminal, shown).then(setOptions);
  const chat = createMemo(() => shown()?.chat);
  const marks = createMemo(() => (chat() ? terminal.marksOf(chat() as string) : {}));
  const [forks, setForks] = createSignal<ForkView[]>([]);
  const [now, setNow] = createSignal(Date.now());
  const isOurs = (source: string): boolean => source === chat() || forks().some((fork) => fork.source === source);
  const chatOf = ({ source }: ForkView): string => (isOurs(source) && chat()) || source;
  const latest = (fork: ForkView): ForkView => forks().find(({ id }) => id === fork.id) ?? fork;
  const tickWhile = (runs: () => boolean): void => repeatWhile(runs, TICK_MS, () => setNow(Date.now()));

  async function refresh(): Promise<void> {
    const sessionID = chat();
    if (!sessionID) return;
    const before = new Set(forks());
    const loaded = await terminal.call("forks", { sessionID });
    const heardMeanwhile = forks().filter((fork) => !before.has(fork));
    if (sessionID === chat()) setForks(mergeForks(loaded, heardMeanwhile));
  }
  async function guard(work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => terminal.toast({ level: "error", message: messageOf(error) }));
  }
  const addCommand: Ui["addCommand"] = (name, title, work, slash) => {
    const run = (): Promise<void> => {
      terminal.closeDialog();
      return guard(async () => work());
    };
    terminal.addCommands([{ id: `boomerang.${name}`, title, group: "Forks", slash: slash && [name], run }]);
  };

  createEffect(() => {
    setForks([]);
    if (chat()) void guard(() => untrack(refresh));
  });
  tickWhile(() => forks().some(isRunning));
  terminal.onEvent((event) => {
    if (!("fork" in event) || !isOurs(event.fork.source)) return;
    setNow(Date.now());
    setForks(mergeForks(forks(), [event.fork]));
  });
  return {
    terminal,
    options,
    shown,
    chat,
    marks,
    forks,
    isOurs,
    chatOf,
    latest,
    now,
    tickWhile,
    refresh,
    guard,
    addCommand,
  };
}
