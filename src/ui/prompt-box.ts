// The prompt box of this terminal alone. The hosts' own "append to prompt" event would reach every attached one.
import { setTimeout as delay } from "node:timers/promises";
import { stripControls } from "../util/text.ts";
import type { Editor, Terminal } from "./terminal.ts";

const FOCUS_POLL_MS = 30;

const screenName = (terminal: Terminal): string => JSON.stringify(terminal.screen());

/** A screen that opened by itself now would take keys meant for something else. */
export function isUserBusy(terminal: Terminal): boolean {
  return terminal.hasDialog() || Boolean(terminal.renderer.currentFocusedEditor?.plainText);
}

/** The box gets the focus back a moment after a dialog, and not at all while the chat is asking something. */
async function findPromptBox(terminal: Terminal): Promise<Editor> {
  const screen = screenName(terminal);
  for (;;) {
    await delay(FOCUS_POLL_MS, undefined, { ref: false });
    if (screenName(terminal) !== screen)
      throw new Error("You left the chat before its prompt box could take the text.");
    const editor = terminal.hasDialog() ? null : terminal.renderer.currentFocusedEditor;
    if (editor) return editor;
  }
}

/** Adds to what is typed there, and sends nothing. */
export async function addToPrompt(terminal: Terminal, text: string): Promise<void> {
  const editor = await findPromptBox(terminal);
  editor.gotoBufferEnd();
  editor.insertText((editor.plainText ? "\n" : "") + stripControls(text));
}

/** Goes through the prompt box, so that the command gets the chosen agent and model. A draft becomes its task. */
export async function startCommand(terminal: Terminal, name: string, title: string): Promise<void> {
  const editor = await findPromptBox(terminal);
  if (editor.plainText) {
    editor.gotoBufferHome();
    editor.insertText(`/${name} `);
    return editor.gotoBufferEnd();
  }
  const task = (await terminal.askText({ title, placeholder: "The task, with any flags first" }))?.trim();
  if (!task) return;
  await addToPrompt(terminal, `/${name} ${task}`);
  await delay(FOCUS_POLL_MS);
  terminal.dispatch("prompt.submit");
}
