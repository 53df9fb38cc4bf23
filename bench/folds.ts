// What folding saves on real chats, and what ten folds cost a turn.
// `bun bench/folds.ts <folder of Claude Code transcripts>` prints the first. No model is called.
import { buildStandIn } from "../src/fold/stand-in.ts";
import { readTurns, standInTokens, unfoldedTokens } from "../src/fold/turns.ts";
import type { App } from "../src/fork/app.ts";
import { Registry } from "../src/fork/registry.ts";
import type { SessionInfo } from "../src/host/types.ts";
import { startOpenCode } from "../test/support/opencode.ts";
import { inputCost } from "../test/support/providers/index.ts";
import { makeLongChat } from "./forks.ts";
import { interleave, printRatio, timed } from "./report.ts";
import { loadChats, type RealChat } from "./transcripts.ts";

const FOLDED_TURNS = 5;
/** Assumed: the summary, the request for it, and the system prompt and tools that come before any chat. */
const TOKENS = { summary: 1000, asking: 250, head: 10_000 };
/** Anthropic's price of an output token, in uncached input tokens. */
const OUTPUT_PRICE = 5;

const priced = (read: number, written: number) => inputCost([{ cache: { read, written, uncached: 0 } }]);
const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one, 0);

/** Each stretch between two compactions, as its turns, oldest first, with the tokens that come before them. */
async function* stretchesOf({ messages }: RealChat) {
  for (let rest = messages; rest.length > 0; ) {
    const start = Math.max(
      0,
      rest.findLastIndex(({ summary }) => summary),
    );
    const turns = (await Array.fromAsync(readTurns(rest.slice(start).reverse()))).reverse();
    const all = unfoldedTokens(rest.slice(start).map((message) => ({ message })));
    yield { turns, lead: all - unfoldedTokens(turns.flat()) };
    rest = rest.slice(0, start);
  }
}

/** Folds the chat's largest run of turns as the last of them ends. */
async function measure(chat: RealChat) {
  const runs = (await Array.fromAsync(stretchesOf(chat))).flatMap(({ turns, lead }) => {
    const sizes = turns.map(unfoldedTokens);
    return turns.slice(FOLDED_TURNS - 1).map((_, at) => ({
      marked: turns.slice(at, at + FOLDED_TURNS).flat(),
      size: sum(sizes.slice(at, at + FOLDED_TURNS)),
      kept: TOKENS.head + lead + sum(sizes.slice(0, at)),
    }));
  });
  const [run] = runs.sort((a, b) => b.size - a.size);
  if (!run) return undefined;
  const { root } = chat;
  const host = { root, directory: root, children: async () => [], session: async () => undefined };
  const app = { host, registry: new Registry() } as unknown as App;
  const wish = { summary: "word".repeat(TOKENS.summary), turns: FOLDED_TURNS };
  const messages = run.marked.map(({ message }) => message);
  const standIn = standInTokens(await buildStandIn(app, { id: "" } as SessionInfo, messages, wish));
  const [before, after] = [run.kept + run.size, run.kept + Math.min(standIn, run.size)];
  const summarising = priced(before, TOKENS.asking) + TOKENS.summary * OUTPUT_PRICE;
  // The entry for the unchanged start lasts minutes, and five turns may well take longer.
  const rewriting = (isCached: boolean) => (isCached ? priced(run.kept, standIn) : priced(0, after)) - priced(after, 0);
  const requests = (isCached: boolean) => (summarising + rewriting(isCached)) / priced(before - after, 0);
  const requestsPerTurn =
    chat.messages.filter(({ role }) => role === "assistant").length /
    sum((await Array.fromAsync(stretchesOf(chat))).map(({ turns }) => turns.length));
  const [warm, cold] = [requests(true), requests(false)];
  return {
    before,
    after,
    share: (100 * after) / before,
    warm,
    cold,
    warmTurns: warm / requestsPerTurn,
    coldTurns: cold / requestsPerTurn,
  };
}

async function benchSavings(folder: string): Promise<void> {
  const rows: NonNullable<Awaited<ReturnType<typeof measure>>>[] = [];
  for await (const chat of loadChats(folder)) rows.push(...[await measure(chat)].filter((row) => row !== undefined));
  const refused = rows.filter(({ before, after }) => after === before).length;
  console.log(
    `${rows.length} chats of ${FOLDED_TURNS} turns or more. In ${refused}, the summary is no smaller, and never pays.`,
  );
  console.log(
    `Assumed, in tokens: ${JSON.stringify(TOKENS)}.\n\n| Measure | Lower quartile | Median | Upper quartile |\n|---|---|---|---|`,
  );
  const labels = {
    before: "Next request, unfolded (tokens)",
    after: "Next request, folded (tokens)",
    share: "The same, as a percentage",
    warm: "Requests until it has paid, the chat's start still cached",
    warmTurns: "The same in turns",
    cold: "Requests until it has paid, the start written again",
    coldTurns: "The same in turns",
  };
  for (const [key, label] of Object.entries(labels)) {
    const values = rows.map((row) => row[key as keyof typeof labels]).sort((a, b) => a - b);
    const quartiles = [1, 2, 3].map((quarter) => values[Math.floor((values.length * quarter) / 4)]);
    console.log(`| ${label} | ${quartiles.map((value) => value.toFixed(value < 100 ? 1 : 0)).join(" | ")} |`);
  }
}

/** Both chats have the same messages, the last hundred of them in ten runs of five turns. */
export async function benchFoldedTurn(): Promise<void> {
  const oc = await startOpenCode();
  oc.model.recording = false;
  const [folded, plain] = [await makeLongChat(oc, 1900), await makeLongChat(oc, 1900)];
  const [wordy, brief, summary] = [oc.script("A long reply. ".repeat(100)), oc.script("Fine."), oc.script("In short.")];
  for (let fold = 0; fold < 10; fold++) {
    for (let turn = 0; turn < FOLDED_TURNS; turn++) await Promise.all([folded.say(wordy), plain.say(wordy)]);
    await folded.command("fold", `${FOLDED_TURNS} ${summary}`);
  }
  oc.model.recording = true;
  await Promise.all([folded.say(brief), plain.say("Hello.")]);
  const made = (await oc.model.reached(brief)).all.split("</folded_turns>").length - 1;
  if (made !== 10) throw new Error(`Expected ten folds in the request, and found ${made}.`);
  oc.model.recording = false;
  const times = await interleave(
    30,
    () => timed(() => folded.say(brief)),
    () => timed(() => plain.say(brief)),
  );
  printRatio("A turn in a chat of 2,000 messages with ten folds, against none", times, 1);
  await oc.stop();
}

if (import.meta.main) {
  if (!process.argv[2]) throw new Error("Usage: bun bench/folds.ts <folder of Claude Code transcripts>");
  await benchSavings(process.argv[2]);
}
