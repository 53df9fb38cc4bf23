import { ask, type Env, type Multiplexer, NO_ROOM, NotNow } from "./multiplexer.ts";

const USER = { width: 80, height: 16 };
const VIEWER = { width: 30, height: 5 };

// The pane does this itself, so that it closes even if we are killed just after opening it.
const CLOSE_ON_EXIT = 'tmux=$1; shift; "$tmux" set-option -p -t "$TMUX_PANE" remain-on-exit off; exec "$@"';

type Box = { id: string; left: number; top: number; width: number; height: number; zoomed: boolean };
const BOX_FORMAT = "#{pane_id} #{pane_left} #{pane_top} #{pane_width} #{pane_height} #{window_zoomed_flag}";

function parseBox(line: string): Box {
  const [id = "", ...numbers] = line.split(" ");
  const [left = 0, top = 0, width = 0, height = 0, zoomed] = numbers.map(Number);
  return { id, left, top, width, height, zoomed: zoomed === 1 };
}

/** tmux takes a trailing semicolon for the end of a command. */
const escapeArgument = (argument: string): string => argument.replace(/;$/, "\\;");

/** The first viewer gets a column on the right or, in a narrow window, a strip below. */
function planFirstSplit(user: Box): string[] {
  const width = Math.min(Math.floor(user.width * 0.4), user.width - USER.width - 1);
  if (width >= VIEWER.width) return ["-h", "-t", user.id, "-l", `${Math.floor((width * 100) / user.width)}%`];
  const height = Math.min(Math.floor(user.height * 0.35), user.height - USER.height - 1);
  if (height >= VIEWER.height) return ["-v", "-t", user.id, "-l", `${Math.ceil((height * 100) / user.height)}%`];
  throw new NotNow(NO_ROOM);
}

/** Later viewers share the space of the first, so the user's pane shrinks only once. */
function planNextSplit(user: Box, ours: readonly Box[]): string[] {
  const largest = ours.reduce((a, b) => (b.width * b.height > a.width * a.height ? b : a));
  const side = largest.left > user.left ? "height" : "width";
  const total = ours.reduce((sum, box) => sum + box[side], 0);
  if ((total - 1) / (ours.length + 1) < VIEWER[side]) throw new NotNow(NO_ROOM);
  return [side === "height" ? "-v" : "-h", "-t", largest.id];
}

/** Commands that make our panes equal. None if the user has rearranged or zoomed them. */
function planEvening(ours: readonly Box[]): string[][] {
  const [first] = ours;
  if (!first || first.zoomed) return [];
  const inColumn = ours.every((box) => box.left === first.left && box.width === first.width);
  const inStrip = ours.every((box) => box.top === first.top && box.height === first.height);
  if (!inColumn && !inStrip) return [];
  const total = ours.reduce((sum, box) => sum + (inColumn ? box.height : box.width), 0);
  const size = String(Math.floor(total / ours.length));
  return ours.slice(0, -1).map((box) => ["resize-pane", "-t", box.id, inColumn ? "-y" : "-x", size]);
}

export function createTmux(env: Env): Multiplexer {
  const opened = new Set<string>();
  const tmux = (...commands: string[][]): Promise<string> =>
    ask("tmux", commands.flatMap((command) => [";", ...command.map(escapeArgument)]).slice(1), env);

  async function readWindow(): Promise<{ user: Box; ours: Box[] }> {
    if (!env.TMUX_PANE) throw new Error("TMUX_PANE is not set");
    const boxes = (await tmux(["list-panes", "-t", env.TMUX_PANE, "-F", BOX_FORMAT])).split("\n").map(parseBox);
    const user = boxes.find((box) => box.id === env.TMUX_PANE);
    if (!user) throw new Error(`tmux does not list the pane ${env.TMUX_PANE}`);
    return { user, ours: boxes.filter((box) => opened.has(box.id)) };
  }

  // No title is passed: tmux would expand formats in it. The viewer sets its own.
  async function split(placement: readonly string[], argv: readonly string[]): Promise<string> {
    const program = Bun.which("tmux", { PATH: env.PATH }) ?? "tmux";
    const command = ["/bin/sh", "-c", CLOSE_ON_EXIT, "sh", program, ...argv];
    return (await tmux(["split-window", ...placement, "-P", "-F", "#{pane_id}", "--", ...command])).trim();
  }

  async function evenOut(): Promise<void> {
    const commands = planEvening((await readWindow()).ours);
    if (commands.length > 0) await tmux(...commands);
  }

  return {
    name: "tmux",
    async openBeside({ argv }) {
      const { user, ours } = await readWindow();
      const placement = ours.length === 0 ? planFirstSplit(user) : planNextSplit(user, ours);
      const id = await split(["-d", ...(user.zoomed ? ["-Z"] : []), ...placement], argv);
      if (!/^%\d+$/.test(id)) throw new Error("tmux did not name the new pane");
      opened.add(id);
      // The layout is a nicety, and a pane that the user has just closed makes it fail.
      if (ours.length > 1) await evenOut().catch(() => {});
      return () => {
        opened.delete(id);
        return tmux(["kill-pane", "-t", id]).catch(() => {});
      };
    },
    async openFocused({ argv }) {
      const { user } = await readWindow();
      await split([user.width >= 2 * USER.width ? "-h" : "-v", "-t", user.id], argv);
    },
  };
}
