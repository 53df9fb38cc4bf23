import type { Context } from "@opencode/plugin/tui/context";
import { stripControls } from "../../util/text.ts";
import type { Screen, Terminal } from "../terminal.ts";
import { createLink } from "./link.ts";

export const PAGE = "boomerang.review";
/** Above the host's own layers. */
const PRIORITY = 20;

const toHandler = (run: () => unknown) => (): false | undefined => (run() === false ? false : undefined);

function readScreen({ ui }: Context): Screen {
  const route = ui.router.current();
  if (route.type === "session") return { type: "session", id: route.sessionID };
  return { type: route.type === "home" ? "home" : route.name === PAGE ? "page" : "other" };
}

export function createTerminal(context: Context, mount: Terminal["mount"]): Terminal {
  const { ui, keymap } = context;
  const { session } = context.data;
  return {
    ...createLink(context),
    mount,
    renderer: context.renderer,
    palette() {
      const { text, hue, background, diff, syntax } = context.theme;
      const { success, warning, error } = text.feedback;
      return {
        text: text.base,
        muted: text.muted,
        accent: hue.interactive[200],
        highlight: background.raised.high,
        success: success.base,
        warning: warning.base,
        error: error.base,
        addedBackground: diff.background.added,
        removedBackground: diff.background.removed,
        syntax: (name) => syntax[name],
      };
    },
    screen: () => readScreen(context),
    hasDialog: () => keymap.mode.current() === "modal",
    titleOf: (id) => session.get(id)?.title,
    activityOf(id) {
      if (session.permission.list(id)?.length || session.form.list(id)?.length) return "waiting";
      return session.status(id) === "idle" ? "idle" : "working";
    },
    askOf(id) {
      const [first] = session.permission.list(id) ?? [];
      return first && { permission: first.action, metadata: first.metadata };
    },
    marksOf: (id) => ({
      typedAt: session.message.list(id).findLast(({ type }) => type === "user")?.time.created,
      undoneFrom: session.get(id)?.revert?.messageID,
      compaction: session.message.list(id).findLast((one) => one.type === "compaction" && one.status !== "running")?.id,
    }),
    openSession: (sessionID) => ui.router.navigate(sessionID ? { type: "session", sessionID } : { type: "home" }),
    openPage: () => ui.router.navigate({ type: "plugin", name: PAGE }),
    showDialog(render, onClose) {
      ui.dialog.show(render, onClose);
      ui.dialog.set({ size: "large" });
    },
    closeDialog: () => ui.dialog.clear(),
    askText: (question) => ui.dialog.prompt(question),
    toast: ({ title = "boomerang", message, level, durationMs = 8000 }) =>
      ui.toast.show({ title, message: stripControls(message), variant: level, duration: durationMs }),
    dispatch: (command) => keymap.dispatch(command),
    bindKeys(mode, keys) {
      const commands = Object.entries(keys).map(([bind, run]) => ({ bind, run: toHandler(run) }));
      keymap.layer(() => ({ mode, priority: PRIORITY, commands }));
    },
    addCommand({ slash: names, run, ...command }) {
      const slash = names && { name: names[0], aliases: names.slice(1) };
      const commands = [{ ...command, slash, palette: true, bind: false, run: toHandler(run) } as const];
      keymap.layer(() => ({ mode: "global", priority: PRIORITY, commands }));
    },
  };
}
