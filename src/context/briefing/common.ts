// The part of a briefing that is the same for any task. Everything that could go in has a worth, and the budget is
// spent from the top. Each further item of a group is worth less, so that no group crowds out the others.
import type { Chat } from "./index.ts";
import { type ChatItem, leansOnReply, listExchanges, say } from "./items.ts";
import { Section, USER_CAP } from "./timeline.ts";

const HEADINGS_BYTES = 500;
const LINE_CAP = 500;
const LINE_OVERHEAD = "- \n".length;
/** An item that is worth less than `worth` must leave `share` of the budget for the passages that match the task. */
const MATCHES = { worth: 35, share: 0.42 };
/** A failure with more distinct commands than this after it has most likely been dealt with. */
const FRESH_COMMANDS = 5;
const LOOKS = /^(?:cat|ls|grep|rg|find|head|tail|sed|wc|echo|git)\b/;

/** Items of one sort that could go in, such as the user's messages or the failed commands. */
interface ItemGroup {
  /** The best first. */
  items: ChatItem[];
  /** The most bytes shown of each. An item can be in two groups, and then gets the larger cap if there is room. */
  cap: number;
  /** What the first is worth, and after how many bytes of this group the next is worth half as much. */
  worth: number;
  halvedAt?: number;
  /** Where they are shown. The default is the timeline. */
  section?: Section;
}

const firstOfEach = (groups: Iterable<ChatItem[]>): ChatItem[] => [...groups].flatMap((group) => group[0] ?? []);
const toLine = (fact = ""): ChatItem => ({ label: "tool", facts: [fact], text: "" });

/** A file of which the chat read only parts is named with the latest, so that the fork need not read it whole. */
function listFiles(items: ChatItem[]): ChatItem[] {
  const byFile = Map.groupBy(items, ({ file }) => file);
  byFile.delete(undefined);
  return [...byFile].map(([file, uses]) => {
    if (uses.some(({ label }) => label === "edit")) return toLine(`changed ${file}`);
    return toLine(`read ${uses.every(({ call }) => call?.range) ? uses[0]?.facts[0] : file}`);
  });
}

/** A short command that was run often or lately is how the project is built and checked. A look at a file is not. */
function rateCommand(runs: ChatItem[], age: number): number {
  const command = runs[0]?.facts[0] ?? "";
  return (LOOKS.test(command) ? runs.length / 4 : runs.length) / (age + 5) / Math.max(60, command.length);
}

/** A search that finds nothing ends with 1, and prints nothing but the host's note of that. */
function hasFailed({ call, text }: ChatItem): boolean {
  const { state, exitCode = 0 } = call ?? {};
  if (state === "failed") return true;
  return exitCode === 1 ? /\S/.test(text.replace(/^(?:\(no output\)|Exit code 1)/, "")) : exitCode !== 0;
}

/**
 * The newest reply, the one that the user last answered, and for each the longest of the three replies up to it:
 * a plan is often followed by a short closing line.
 */
function findLatestReplies(replies: ChatItem[], answered?: ChatItem): ChatItem[] {
  const ends = answered ? [0, replies.indexOf(answered)] : [0];
  const longest = ends.map((at) => replies.slice(at, at + 3).sort((a, b) => b.text.length - a.text.length));
  return [...new Set([...ends.flatMap((at) => replies[at] ?? []), ...firstOfEach(longest)])];
}

function listGroups(items: ChatItem[], commands: ChatItem[], bytes: number): ItemGroup[] {
  const labelled = (...labels: ChatItem["label"][]): ChatItem[] => items.filter(({ label }) => labels.includes(label));
  const [words, replies, exchanges] = [labelled("user"), labelled("assistant"), listExchanges(items)];
  const latestReplies = findLatestReplies(replies, exchanges[0]?.reply);
  const instructions = firstOfEach(Map.groupBy(labelled("instructions"), ({ facts }) => facts[0]).values());
  return [
    { items: words, cap: USER_CAP, worth: 1000, halvedAt: 400 },
    { items: commands.slice(0, FRESH_COMMANDS).filter(hasFailed), cap: 3600, worth: 450, halvedAt: 150 },
    { items: latestReplies, cap: Math.floor(bytes * 0.6), worth: 400, halvedAt: 1500 },
    { items: labelled("edit"), cap: 1200, worth: 150, halvedAt: 500 },
    { items: replies.slice(0, 3), cap: 2000, worth: 130, halvedAt: 4000 },
    { items: labelled("summary").slice(0, 1), cap: 4000, worth: 120 },
    { items: labelled("fork"), cap: 1500, worth: 120, halvedAt: 1000 },
    { items: words.slice(0, 2), cap: Math.floor(bytes / 3), worth: 100, halvedAt: 300 },
    { items: instructions, cap: 4000, worth: 100, halvedAt: 2000 },
    { items: exchanges.filter(leansOnReply).map(({ reply }) => reply), cap: 3000, worth: 90, halvedAt: 1500 },
    { items: commands.filter(hasFailed), cap: 1500, worth: 80 },
    { items: labelled("shell", "tool"), cap: 1200, worth: 80, halvedAt: 500 },
    // The first request says what the chat is for.
    { items: words.slice(-1), cap: 1000, worth: 60 },
    // The reply that ends a turn says what came of it. Those before it mostly say what is about to be tried.
    { items: exchanges.map(({ reply }) => reply), cap: 1200, worth: 30, halvedAt: 2000 },
    { items: replies, cap: 1200, worth: 15, halvedAt: 1000 },
    // A file that was read is left to the task: it may be preloaded, or beside the point.
    { items: labelled("assistant", "summary", "fork", "shell", "edit", "tool"), cap: 6000, worth: 1, halvedAt: 1000 },
  ];
}

async function spend(groups: ItemGroup[], timeline: Section, { bytes, characters }: Chat): Promise<void> {
  const offers: { item: ChatItem; cap: number; worth: number; section: Section }[] = [];
  for (const { items, cap, worth, halvedAt = 1, section = timeline } of groups) {
    let ahead = 0;
    for (const item of items) {
      offers.push({ item, cap, section, worth: worth / (1 + ahead / halvedAt) });
      ahead += section.estimate(item, cap);
      if (ahead > bytes) break;
    }
  }
  let room = bytes - HEADINGS_BYTES;
  const kept = characters < room ? 0 : Math.floor(bytes * MATCHES.share);
  for (const { item, cap, worth, section } of offers.sort((a, b) => b.worth - a.worth))
    room -= await section.add(item, cap, worth < MATCHES.worth ? room - kept : room);
}

export async function describeChat(chat: Chat): Promise<string> {
  const shell = chat.items.filter(({ label }) => label === "shell");
  const runs = [...Map.groupBy(shell, ({ call, facts }) => call?.subject ?? facts[0]).values()];
  const latest = runs.map((same, age) => ({ same, line: toLine(same[0]?.facts[0]), use: rateCommand(same, age) }));
  const mostUseful = latest.toSorted((a, b) => b.use - a.use).map(({ line }) => line);
  const timeline = new Section(chat.items);
  const commands = new Section(mostUseful, LINE_OVERHEAD);
  const files = new Section(listFiles(chat.items), LINE_OVERHEAD);
  const todos = new Section(chat.todos.map(toLine), LINE_OVERHEAD);
  const lists: ItemGroup[] = [
    { section: commands, items: commands.items, cap: LINE_CAP, worth: 350, halvedAt: 350 },
    { section: files, items: files.items, cap: LINE_CAP, worth: 350, halvedAt: 300 },
    { section: todos, items: todos.items, cap: LINE_CAP, worth: 150, halvedAt: 400 },
  ];
  await spend([...listGroups(chat.items, firstOfEach(runs), chat.bytes), ...lists], timeline, chat);

  const story = timeline.formatTimeline(chat.isPartial);
  const others = latest.filter(({ same: [run] }) => run && !timeline.has(run)).map(({ line }) => line);
  const sections = [
    story && `${say("timeline")}\n\n${story}`,
    commands.formatList(say("commands"), others),
    files.formatList(say("files")),
    todos.formatList(say("todos")),
  ];
  return sections.filter(Boolean).join("\n\n");
}
