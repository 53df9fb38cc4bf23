import { messageOf } from "../util/errors.ts";
import { ask, type Env, type Multiplexer, NO_ROOM, NotNow, type PaneRequest, type RemovePane } from "./multiplexer.ts";

// Before 0.45, zellij splits only the focused pane and always focuses the new one, so the focus is walked there and
// back. A pane is closed by ending its process, which works on every version.

const MAX_FOCUS_STEPS = 16;
// zellij's CLI can take the server's reply to a key press for its own. It then prints nothing or, before it has sent
// the action, says that the session is gone.
const MAX_TRIES = 8;
const SESSION_MISSED = /no active session|Session '.*' not found/;

/** Each `grow` step gives the user's pane back 5% of the tab. `smallest` is a viewer's length, frame included. */
const COLUMN = { out: "right", back: "left", next: "down", previous: "up", grow: 2, smallest: 7 } as const;
const STRIP = { out: "down", back: "up", next: "right", previous: "left", grow: 3, smallest: 30 } as const;
type Layout = typeof COLUMN | typeof STRIP;

/** The size of the terminal we run in, which is the user's pane. A process without one is taken to have room. */
async function measureTerminal(env: Env): Promise<{ rows: number; columns: number }> {
  const size = await ask("/bin/sh", ["-c", "stty size </dev/tty"], env).catch(() => "");
  const [rows, columns] = size.split(" ").map(Number);
  return rows && columns ? { rows, columns } : { rows: 48, columns: 200 };
}

function describePane(direction: string, { argv, title }: PaneRequest): string[] {
  return ["--close-on-exit", "--direction", direction, `--name=${title}`, "--", ...argv];
}

export function createZellij(env: Env): Multiplexer {
  const own = `terminal_${env.ZELLIJ_PANE_ID}`;
  let layout: Layout = COLUMN;
  let hasNoFocusFlag: boolean | undefined;
  /** The ids of viewers opened with that flag, the next to halve first. */
  let viewers: string[] = [];

  /** zellij takes an action to come from the pane that ZELLIJ_PANE_ID names. */
  async function actFrom(paneID: string | undefined, args: string[]): Promise<string> {
    for (let tries = 1; ; tries++) {
      try {
        return await ask("zellij", ["action", ...args], { ...env, ZELLIJ_PANE_ID: paneID });
      } catch (error) {
        if (tries === MAX_TRIES || !SESSION_MISSED.test(messageOf(error))) throw error;
      }
    }
  }

  const act = (...args: string[]): Promise<string> => actFrom(env.ZELLIJ_PANE_ID, args);
  const openPane = (direction: string, request: PaneRequest): Promise<string> =>
    act("new-pane", ...describePane(direction, request));

  /** False only if someone is attached and nobody is in our pane. */
  async function hasFocus(): Promise<boolean> {
    let clients = "";
    // A real answer has at least a heading.
    for (let tries = 0; tries < MAX_TRIES && !clients; tries++) clients = await act("list-clients");
    const focused: string[] = clients.match(/(?<=^\d+\s+)(terminal|plugin)_\d+/gm) ?? [];
    return focused.length === 0 || focused.includes(own);
  }

  async function openFirst(request: PaneRequest): Promise<void> {
    await openPane(layout.out, request);
    await act("move-focus", layout.back);
    for (let step = 0; step < layout.grow; step++) await act("resize", "increase", layout.out);
  }

  async function openNext(request: PaneRequest, others: number): Promise<void> {
    await act("move-focus", layout.out);
    try {
      // The focus lands on the newest viewer. The one to halve is its neighbour.
      if (others > 1) await act("move-focus", others % 2 === 0 ? layout.previous : layout.next);
      await openPane(layout.next, request);
    } finally {
      await act("move-focus", layout.back);
    }
  }

  async function openWithoutFocus(request: PaneRequest): Promise<RemovePane> {
    const [halved] = viewers;
    const args = ["new-pane", "--no-focus", ...describePane(halved ? layout.next : layout.out, request)];
    const id = /terminal_(\d+)/.exec(await actFrom(halved ?? env.ZELLIJ_PANE_ID, args))?.[1];
    viewers = [...viewers.slice(1), halved, id].filter((viewer) => viewer !== undefined);
    // The layout is a nicety, so a failure here costs the fork no pane.
    for (let step = 0; !halved && step < layout.grow; step++)
      await act("resize", "increase", layout.out, "--pane-id", own).catch(() => {});
    return () => {
      viewers = viewers.filter((viewer) => viewer !== id);
    };
  }

  return {
    name: "zellij",
    async openBeside(request, others) {
      hasNoFocusFlag ??= (await act("new-pane", "--help")).includes("--no-focus");
      const [mayOpen, { rows, columns }] = await Promise.all([hasNoFocusFlag || hasFocus(), measureTerminal(env)]);
      if (!mayOpen) throw new NotNow("zellij can open one only while OpenCode's pane has the focus");
      if (others === 0) layout = columns >= 135 ? COLUMN : STRIP;
      const share = (layout === COLUMN ? rows : columns) / 2 ** Math.ceil(Math.log2(others + 1));
      if (share < layout.smallest || (others === 0 && layout === STRIP && rows < 24)) throw new NotNow(NO_ROOM);
      if (hasNoFocusFlag) return openWithoutFocus(request);

      await (others === 0 ? openFirst(request) : openNext(request, others));
      // Moving back by direction misses if the user has rearranged the panes.
      for (let step = 0; step < MAX_FOCUS_STEPS && !(await hasFocus()); step++) await act("focus-next-pane");
      return () => {};
    },
    async openFocused(request) {
      await openPane((await measureTerminal(env)).columns >= 160 ? "right" : "down", request);
    },
  };
}
