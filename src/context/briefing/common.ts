// The part of a briefing that is the same for any task. Everything that could go in has a worth, and the budget is
// spent from the top. Each further item of a kind is worth less, so that no kind crowds out the others.
import contextText from "../../../prompts/context.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { byteLength, elide } from "../../util/text.ts";
import type { Chat } from "./index.ts";
import { type Item, leansOnReply, listExchanges } from "./items.ts";
import { estimateBytes, makeSafe, type SafeTexts, Timeline, USER_CAP } from "./timeline.ts";

const say = loadPhrases(contextText);

const HEADINGS_BYTES = 500;
const LINE_CAP = 500;
const MOST_OF_A_KIND = 400;
/** What the passages that match the task are worth. Whatever is worth less leaves them this share of the budget. */
const MATCHES = { worth: 35, share: 0.42 };
/** A failure with more distinct commands than this after it has most likely been dealt with. */
const FRESH_COMMANDS = 5;

/** Something that could go in. `take` returns how much of `room` it used. */
interface Candidate {
  worth: number;
  take(room: number): Promise<number>;
}

/** What the first of a kind is worth, and after how many bytes of that kind the next is worth half as much. */
interface Worth {
  worth: number;
  halvedAt?: number;
}

function rank(
  offers: (Pick<Candidate, "take"> & { bytes: number })[],
  { worth, halvedAt = 1 }: Worth,
  budget: number,
): Candidate[] {
  let ahead = 0;
  return offers.flatMap(({ bytes, take }) => {
    const before = ahead;
    ahead += bytes;
    return before > budget ? [] : { worth: worth / (1 + before / halvedAt), take };
  });
}

/** Lines under a heading. */
class List {
  private readonly chosen = new Map<string, string>();

  constructor(
    private readonly heading: string,
    readonly lines: string[],
  ) {}

  async add(line: string, room: number): Promise<number> {
    if (room < Math.min(line.length, LINE_CAP)) return 0;
    const shown = `- ${elide(await makeSafe(line), LINE_CAP)}`;
    if (byteLength(shown) >= room) return 0;
    this.chosen.set(line, shown);
    return byteLength(shown) + 1;
  }

  render(without?: Set<string>): string {
    const lines = this.lines.filter((line) => !without?.has(line));
    const shown = lines.flatMap((line) => this.chosen.get(line) ?? []);
    if (shown.length === 0) return "";
    return [say(this.heading), ...shown, ...(shown.length < lines.length ? [say("more")] : [])].join("\n");
  }
}

const factsOf = (items: Item[]): string[] => items.flatMap(({ facts }) => facts);
const firstOfEach = (groups: Item[][]): Item[] => groups.flatMap((group) => group[0] ?? []);

/** A file of which the chat read only parts is named with the latest, so that the fork need not read it whole. */
function listFiles(items: Item[]): string[] {
  return [
    ...Map.groupBy(
      items.filter(({ file }) => file),
      ({ file }) => file,
    ),
  ].map(([file, uses]) => {
    if (uses.some(({ label }) => label === "edit")) return `changed ${file}`;
    return `read ${uses.every(({ call }) => call?.range) ? uses[0]?.facts[0] : file}`;
  });
}

/** Short ones that were run again and again, or lately, come first: they are how this project is built and checked. */
function sortByUse(runs: Item[][]): Item[][] {
  const use = (same: Item[], age: number): number =>
    same.length / (age + 5) / Math.max(60, same[0]?.facts[0]?.length ?? 0);
  const ranked = runs.map((same, age) => ({ same, use: use(same, age) }));
  return ranked.sort((a, b) => b.use - a.use).map(({ same }) => same);
}

/** A search that finds nothing ends with 1, and prints nothing but the host's note of that. */
function hasFailed({ call, text }: Item): boolean {
  const { state, exitCode = 0 } = call ?? {};
  return (
    state === "failed" ||
    (exitCode === 1 ? /\S/.test(text.replace(/^(?:\(no output\)|Exit code 1)/, "")) : exitCode !== 0)
  );
}

/** The last words, the reply that ended the last turn, and the longest just before each: a plan is often followed by a line. */
function findLatestReplies(items: Item[]): Item[] {
  const replies = items.filter(({ label }) => label === "assistant");
  const ends = [0, replies.indexOf(listExchanges(items)[0]?.reply as Item)].filter((at) => at >= 0);
  const longest = ends.map((at) => replies.slice(at, at + 3).sort((a, b) => b.text.length - a.text.length));
  return [...new Set([...ends.flatMap((at) => replies[at] ?? []), ...firstOfEach(longest)])];
}

export async function describeChat(chat: Chat, texts: SafeTexts): Promise<string> {
  const { items, bytes } = chat;
  const timeline = new Timeline(items, chat.isPartial, texts);
  const show = (some: Item[], { cap, ...worth }: Worth & { cap: number }): Candidate[] => {
    const offer = (item: Item) => ({
      bytes: estimateBytes(item, cap),
      take: (room: number) => timeline.add(item, cap, room),
    });
    return rank(some.slice(0, MOST_OF_A_KIND).map(offer), worth, bytes);
  };
  const list = (target: List, worth: Worth, lines = target.lines): Candidate[] => {
    const offer = (line: string) => ({
      bytes: Math.min(line.length, LINE_CAP),
      take: (room: number) => target.add(line, room),
    });
    return rank(lines.slice(0, MOST_OF_A_KIND).map(offer), worth, bytes);
  };
  const labelled = (...labels: Item["label"][]): Item[] => items.filter(({ label }) => labels.includes(label));

  const [words, exchanges, summary] = [labelled("user"), listExchanges(items), labelled("summary").slice(0, 1)];
  const runs = [...Map.groupBy(labelled("shell"), ({ call, facts }) => call?.subject ?? facts[0]).values()];
  const commands = firstOfEach(runs);
  const instructions = firstOfEach([...Map.groupBy(labelled("instructions"), ({ facts }) => facts[0]).values()]);
  const commandList = new List("commands", factsOf(commands));
  const [fileList, todoList] = [new List("files", listFiles(items)), new List("todos", chat.todos)];
  const candidates = [
    ...show(words, { cap: USER_CAP, worth: 1000, halvedAt: 400 }),
    ...show(findLatestReplies(items), { cap: Math.floor(bytes * 0.6), worth: 400, halvedAt: 1500 }),
    ...show(commands.slice(0, FRESH_COMMANDS).filter(hasFailed), { cap: 3600, worth: 450, halvedAt: 150 }),
    ...list(commandList, { worth: 350, halvedAt: 300 }, factsOf(firstOfEach(sortByUse(runs)))),
    ...list(fileList, { worth: 350, halvedAt: 300 }),
    ...show(words.slice(0, 2), { cap: Math.floor(bytes / 3), worth: 100, halvedAt: 300 }),
    ...list(todoList, { worth: 150, halvedAt: 400 }),
    ...show(labelled("edit"), { cap: 1200, worth: 150, halvedAt: 500 }),
    ...show(labelled("assistant").slice(0, 3), { cap: 2000, worth: 130, halvedAt: 4000 }),
    ...show(summary, { cap: 4000, worth: 120 }),
    ...show(labelled("fork"), { cap: 1500, worth: 120, halvedAt: 1000 }),
    ...show(instructions, { cap: 4000, worth: 100, halvedAt: 2000 }),
    ...show(
      exchanges.filter(leansOnReply).map(({ reply }) => reply),
      { cap: 3000, worth: 90, halvedAt: 1500 },
    ),
    ...show(commands.filter(hasFailed), { cap: 1500, worth: 80 }),
    ...show(labelled("shell", "tool"), { cap: 1200, worth: 80, halvedAt: 500 }),
    // The first request says what the chat is for.
    ...show(words.slice(-1), { cap: 1000, worth: 60 }),
    // The reply that ends a turn says what came of it. Those before it mostly say what is about to be tried.
    ...show(
      exchanges.map(({ reply }) => reply),
      { cap: 1200, worth: 30, halvedAt: 2000 },
    ),
    ...show(labelled("assistant"), { cap: 1200, worth: 15, halvedAt: 1000 }),
    // A file that was read is left to the task: it may be preloaded, or beside the point.
    ...show(labelled("assistant", "summary", "fork", "shell", "edit", "tool"), { cap: 6000, worth: 1, halvedAt: 1000 }),
  ];

  let room = bytes - HEADINGS_BYTES;
  const kept = chat.characters < room ? 0 : Math.floor(bytes * MATCHES.share);
  for (const { worth, take } of candidates.sort((a, b) => b.worth - a.worth))
    room -= await take(worth < MATCHES.worth ? room - kept : room);

  const story = timeline.render();
  const shownAbove = new Set(factsOf(commands.filter((item) => timeline.has(item))));
  const parts = [
    story && `${say("timeline")}\n\n${story}`,
    commandList.render(shownAbove),
    fileList.render(),
    todoList.render(),
  ];
  return parts.filter(Boolean).join("\n\n");
}
