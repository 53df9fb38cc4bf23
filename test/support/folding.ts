import type { ModelRequest, Step } from "./model.ts";
import { type Chat, HOST } from "./opencode.ts";
import { useOpenCode } from "./suite.ts";

export const SUMMARY = "The cause was a stale cache.";
export const noiseIn = ({ all }: ModelRequest) => all.match(/(?<=NOISE-)\w+/g) ?? [];

/** An OpenCode for the file, and ways to give its chats turns that are worth folding. */
export function useFolding() {
  const oc = useOpenCode({
    options: { fallback: ["beta/main"] },
    files: { "open.txt": "open-content\n", "closed.txt": "closed-content\n" },
    agents: { limited: { mode: "subagent", permission: { read: { "*": "allow", "*closed.txt": "deny" } } } },
  });
  oc.model.scriptFor("Write the summary.", SUMMARY);

  let serial = 0;

  /** A turn whose command prints `NOISE-<name>` and much else. No script's mark is in the user's words. */
  async function noisy(chat: Chat, name: string, { lines = 150, steps = [] as Step[], model = "alpha/main" } = {}) {
    const words = `Look into <${name}>, case ${++serial}.`;
    oc.model.scriptFor(
      words,
      oc.tools.bash(`echo NOISE-''${name}; seq -f %040g ${lines}`),
      ...steps,
      `Reply to ${name}.`,
    );
    await chat.say(words, { model });
    return words;
  }

  async function chatWith(...names: string[]) {
    const chat = await oc.chat();
    const words: string[] = [];
    for (const name of names) words.push(await noisy(chat, name));
    return { chat, words };
  }

  /** Returns what the user is told. */
  async function run(chat: Chat, name: string, text = "") {
    oc.host.toasts.length = 0;
    const running = chat.command(name, text);
    // After its notice, 2.x only waits in vain for a terminal. 1.x goes on to post the line.
    if (HOST === 1) await running;
    else running.catch(() => {});
    return (await oc.toast(`/${name}: `)).replace(/^\/\w+: /, "");
  }

  async function nextRequest(chat: Chat) {
    const mark = oc.script("Next.");
    await chat.say(mark);
    return oc.model.reached(mark);
  }

  return { oc, noisy, chatWith, run, nextRequest };
}
