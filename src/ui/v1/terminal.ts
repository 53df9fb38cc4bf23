import { onCleanup } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Message } from "@opencode-ai/sdk/v2/client";
import { stripControls } from "../../util/text.ts";
import { box, type Child } from "../elements.ts";
import type { Screen, Terminal } from "../terminal.ts";
import { createLink } from "./link.ts";

const PAGE = "boomerang.review";
/** Above the host's own layers. */
const PRIORITY = 10;

/** It lasts as long as the calling view or effect. */
export function addLayer(api: TuiPluginApi, layer: object): void {
  onCleanup(api.keymap.registerLayer({ priority: PRIORITY, ...layer }));
}

export function mountAtBottom(api: TuiPluginApi, order: number, render: () => Child): void {
  api.slots.register({ order, slots: { app_bottom: () => box({ paddingLeft: 2, paddingRight: 2 }, render()) } });
}

function readScreen({ route: { current } }: TuiPluginApi): Screen {
  if (current.name === "session" && "params" in current)
    return { type: "session", id: String(current.params?.sessionID) };
  return { type: current.name === "home" ? "home" : current.name === PAGE ? "page" : "other" };
}

export function createTerminal(api: TuiPluginApi): Terminal {
  const { dialog } = api.ui;
  const { session } = api.state;
  // A result comes as a message of the user's too, with no part that both they and the model see.
  const isTyped = ({ id, role }: Message): boolean =>
    role === "user" && api.state.part(id).some((part) => part.type === "text" && !part.synthetic && !part.ignored);
  return {
    ...createLink(api),
    renderer: api.renderer,
    palette() {
      const { text, textMuted, primary, success, warning, error, ...theme } = api.theme.current;
      return {
        text,
        muted: textMuted,
        accent: primary,
        success,
        warning,
        error,
        highlight: theme.backgroundElement,
        addedBackground: theme.diffAddedBg,
        removedBackground: theme.diffRemovedBg,
        syntax: (name) =>
          theme[`syntax${name.replace(/^./, (first) => first.toUpperCase()) as Capitalize<typeof name>}`],
      };
    },
    screen: () => readScreen(api),
    hasDialog: () => dialog.open,
    titleOf: (id) => session.get(id)?.title,
    activityOf(id) {
      if (session.permission(id).length + session.question(id).length > 0) return "waiting";
      return (session.status(id)?.type ?? "idle") === "idle" ? "idle" : "working";
    },
    askOf: (id) => session.permission(id)[0],
    marksOf: (id) => ({
      typedAt: session.messages(id).findLast(isTyped)?.time.created,
      undoneFrom: session.get(id)?.revert?.messageID,
      compaction: session.messages(id).findLast((one) => one.role === "assistant" && one.summary && one.finish)?.id,
    }),
    mount({ sidebar, strip, page }) {
      api.route.register([{ name: PAGE, render: page }]);
      api.slots.register({ order: 150, slots: { sidebar_content: sidebar } });
      mountAtBottom(api, 150, strip);
    },
    openSession: (sessionID) => api.route.navigate(sessionID ? "session" : "home", { sessionID }),
    openPage: () => api.route.navigate(PAGE),
    showDialog(render, onClose) {
      dialog.replace(render, onClose);
      dialog.setSize("large");
    },
    closeDialog: () => dialog.clear(),
    askText: (question) =>
      new Promise((resolve) => {
        const onConfirm = (text: string): void => {
          resolve(text);
          dialog.clear();
        };
        dialog.replace(
          () => api.ui.DialogPrompt({ ...question, onConfirm }),
          () => resolve(undefined),
        );
      }),
    toast: ({ title = "boomerang", message, level, durationMs = 8000 }) =>
      api.ui.toast({ title, message: stripControls(message), variant: level, duration: durationMs }),
    dispatch: (command) => void api.keymap.dispatchCommand(command),
    bindKeys(mode, keys) {
      const bindings = Object.entries(keys).map(([key, run]) => ({ key, cmd: () => run() !== false }));
      addLayer(api, { mode, bindings });
    },
    addCommand({ id: name, title, group: category, slash, run }) {
      const names = { name, title, category, slashName: slash?.[0], slashAliases: slash?.slice(1) };
      addLayer(api, { commands: [{ ...names, namespace: "palette", run: () => run() !== false }] });
    },
  };
}
