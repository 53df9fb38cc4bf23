// Steps that tests of background work, undo and handoffs share.
import { gate, STALL, type Step } from "./model.ts";
import { Chat, field, type OpenCode } from "./opencode.ts";

export const countOf = async (chat: Chat, text: string) =>
  (await chat.messages()).filter((message) => message.text.includes(text)).length;

export function backgroundSteps(oc: OpenCode) {
  async function newChat(): Promise<Chat> {
    const chat = await oc.chat();
    await chat.say("The kept turn.");
    return chat;
  }

  /** The fork waits for `go`, so that its edits fall between the chat's turns. */
  async function startPaused(chat: Chat, first: Step, ...steps: Step[]) {
    const pause = gate(first);
    const task = oc.script(pause.step, ...steps);
    const id = field(await chat.call("fork_session", { prompt: task, background: true }), "task_id");
    await pause.reached;
    return { id, task, go: pause.open };
  }

  async function raceInBackground(chat: Chat): Promise<string> {
    const approaches = [oc.script(STALL), oc.script(STALL)];
    const result = await chat.call("fork_race", { prompt: "Improve it.", approaches, background: true });
    await Promise.all(approaches.map((mark) => oc.model.reached(mark)));
    return field(result, "race_id");
  }

  /** Sends a message, and returns all that the model is shown with it. */
  async function nextRequest(chat: Chat): Promise<string> {
    const mark = oc.script("Fine.");
    await chat.say(mark);
    return (await oc.model.reached(mark)).all;
  }

  async function handOff(chat: Chat): Promise<Chat> {
    oc.host.toasts.length = 0;
    await chat.command("handoff", "");
    return new Chat(oc, /\((ses_\w+)\)/.exec(await oc.toast("Carrying on"))?.[1] ?? "");
  }

  /** A result that was held or dropped would have come before this one. */
  async function receiveAnother(chat: Chat): Promise<string> {
    (await startPaused(chat, "A later result.")).go();
    await chat.received("A later result.");
    return nextRequest(chat);
  }

  return { newChat, startPaused, raceInBackground, nextRequest, handOff, receiveAnother };
}
