// The results of forks that have ended, and which of them the user has yet to move on from.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { ForkView } from "../fork/view.ts";
import { messageOf } from "../util/errors.ts";
import { isPlain, isRunning } from "./fork-lines.ts";
import type { Loaded } from "./result-lines.ts";
import { reviewFork } from "./review/fork.ts";
import type { Review } from "./review/screen.ts";
import type { Ui } from "./state.ts";

export interface Results {
  /** Loads it on first use. */
  of(fork: ForkView): Loaded;
  /** The chat's forks that have one, the latest to end first. */
  all(): ForkView[];
  /** Those of them that ended after the user's last message, and have not been opened. */
  unread(): ForkView[];
  open(fork: ForkView): void;
}

/** A follow-up has a result of its own. */
const keyOf = ({ id, endedAt }: ForkView): string => `${id} ${endedAt}`;

export function createResults(ui: Ui, review: Review): Results {
  const { terminal } = ui;
  const startedAt = Date.now();
  const loaded = new Map<string, () => Loaded>();
  const [opened, setOpened] = createSignal<string[]>([]);

  function of(fork: ForkView): Loaded {
    if (isRunning(fork)) return {};
    const known = loaded.get(keyOf(fork));
    if (known) return known();
    const [result, setResult] = createSignal<Loaded>({});
    loaded.set(keyOf(fork), result);
    terminal.call("result", { sessionID: ui.chatOf(fork), id: fork.id }).then(
      (value) => setResult({ value }),
      (error: unknown) => setResult({ error: `Its result could not be read: ${messageOf(error)}` }),
    );
    return result();
  }
  const all = createMemo(() =>
    ui
      .forks()
      .filter((fork) => isPlain(fork) && !isRunning(fork))
      .sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0)),
  );
  const unread = createMemo(() =>
    all().filter((fork) => (fork.endedAt ?? 0) > (ui.marks().typedAt ?? startedAt) && !opened().includes(keyOf(fork))),
  );
  // After the host's undo they would tell of changes that are gone.
  const undoneFrom = createMemo(() => ui.marks().undoneFrom);
  createEffect(() => undoneFrom() && untrack(() => setOpened([...opened(), ...unread().map(keyOf)])));
  return {
    of,
    all,
    unread,
    open(fork) {
      setOpened([...untrack(opened), keyOf(fork)]);
      review.open(fork.id, (page) => reviewFork(ui, page, fork, of));
    },
  };
}
