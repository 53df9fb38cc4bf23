import { createRequire } from "node:module";
import { z } from "zod";
import { MODEL_NAME } from "./host/models.ts";

const model = z.string().regex(MODEL_NAME, 'expected "provider/model"');
const usd = z.number().positive();
const command = z.string().trim().min(1);
export const MAX_ATTEMPTS = 10;
export const MAX_PARTS = 30;
export const RACES_OFF = 'Races and splits are switched off: see the plugin\'s "race.enabled" option.';
const attempts = z.int().min(2).max(MAX_ATTEMPTS);

const raceSchema = z.strictObject({
  enabled: z.boolean().default(true).describe("Whether `/race`, `fork_race` and splits exist."),
  count: attempts.default(3).describe("Attempts in a race that names no number."),
  maxAttempts: attempts.default(MAX_ATTEMPTS).describe("The most attempts a race may ask for."),
  maxConcurrent: z.int().min(1).max(MAX_ATTEMPTS).default(3).describe("Attempts at work at once. The rest queue."),
  setupCommand: command.optional().describe("Shell command run in a worktree before an attempt or its tests start."),
  teardownCommand: command.optional().describe("Shell command run in each worktree when its work ends."),
  testCommand: z
    .string()
    .trim()
    .optional()
    .describe('Shell command that tests each attempt. Unset, the usual one; `""`, none.'),
  testTimeoutSeconds: z.number().positive().max(86_400).default(120).describe("Time allowed for one run of the tests."),
  testConcurrency: z.int().min(1).max(MAX_ATTEMPTS).default(1).describe("Runs of the tests at once."),
  extraTestSeconds: z
    .number()
    .min(0)
    .max(86_400)
    .default(180)
    .describe("Time for running attempts' tests on each other. 0 means none."),
  sandbox: z
    .enum(["auto", "required", "off"])
    .default("auto")
    .describe("Whether attempts' commands are kept from writing to your tree."),
  attemptBudgetUsd: usd.default(5).describe("Stops an attempt that has spent this much."),
  totalBudgetUsd: usd.default(15).describe("Stops a race that has spent this much, its judge included."),
  select: z.enum(["confirm", "manual", "auto", "vote"]).default("confirm").describe("How the winner is chosen."),
  judgeModel: model.optional().describe("The judge's model, if not the parent's."),
  minScore: z.number().min(0).max(10).default(8).describe("The judge's score that an automatic apply needs."),
  stage: z.boolean().default(false).describe("Whether an apply also stages its changes."),
});

export const optionsSchema = z.strictObject({
  context: z
    .enum(["compact", "full"])
    .default("compact")
    .describe("What a fork is told, unless it is asked otherwise."),
  agent: z.string().min(1).default("orchestrator").describe("The agent that compact forks run as."),
  timeoutMinutes: z
    .number()
    .min(0)
    .max(10_080)
    .default(60)
    .describe("Stops a fork after this long. Time spent waiting for you does not count. 0 means never."),
  maxConcurrent: z
    .int()
    .min(1)
    .max(100)
    .default(10)
    .describe("Forks at work at once, side chats apart. The rest queue."),
  budgetUsd: usd.optional().describe("Stops a fork that has spent this much, subagents and follow-ups included."),
  dailyBudgetUsd: usd.optional().describe("What all forks may spend in any 24 hours."),
  weeklyBudgetUsd: usd.optional().describe("What all forks may spend in any 7 days."),
  panes: z.enum(["auto", "tmux", "zellij", "off"]).default("auto").describe("Where running forks are shown."),
  maxPanes: z.int().min(1).max(MAX_ATTEMPTS).default(3).describe("The most panes open at once."),
  paneViewer: z
    .enum(["light", "attach"])
    .default("light")
    .describe("What a pane runs: the plugin's viewer, or `opencode attach` where OpenCode has a port."),
  moveBuiltinFork: z.boolean().default(true).describe("Whether OpenCode's own `/fork` becomes `/fork-timeline`."),
  fallback: z.array(model).default([]).describe("Models to move to, in order, when a provider runs dry."),
  race: raceSchema.prefault({}),
});

export type Options = z.infer<typeof optionsSchema>;

export interface ParsedOptions {
  options: Options;
  /** One line for each option that was bad or unknown. */
  problems: string[];
  /** Why no fork may start: a default would stand in for a limit that the user meant to set. */
  blocked?: string;
  /** The same, for races, splits and isolated forks. */
  racesBlocked?: string;
}

interface Fault {
  path: string[];
  problem: string;
  stops: "forks" | "races" | "nothing";
}

const NAMES = [...Object.keys(optionsSchema.shape), ...Object.keys(raceSchema.shape).map((key) => `race.${key}`)];
const ONLY_SHOWS = new Set(["panes", "maxPanes", "paneViewer", "moveBuiltinFork"]);
const isOfRaces = (name: string): boolean => name.split(".")[0] === "race";

/** The option whose own name is nearest, at whichever level. Of two as near, the one at the level where it was put. */
function findNearest(path: string[], key: string): { name: string; isNear: boolean } {
  // Loaded here, so that a start with good options does not pay for it.
  const require = createRequire(import.meta.url);
  const { distance }: typeof import("fastest-levenshtein") = require("fastest-levenshtein");
  const plain = (name: string): string => name.replace(/^.*\.|[-_\s]/g, "").toLowerCase();
  const isAtLevel = (name: string): boolean => name.includes(".") === path.length > 0;
  const cost = (name: string): number => distance(plain(name), plain(key)) + (isAtLevel(name) ? 0 : 0.5);
  const [name = "", ...others] = NAMES.toSorted((a, b) => cost(a) - cost(b));
  if (cost(name) <= Math.max(2, key.length / 3)) return { name, isNear: true };
  // By letters alone, "timeout" is as near to "agent" as to "timeoutMinutes".
  const longer = [name, ...others].filter((one) => plain(one).includes(plain(key)));
  return { name: longer.find(isAtLevel) ?? longer[0] ?? name, isNear: false };
}

function faultsOf(issue: z.core.$ZodIssue): Fault[] {
  // A bad item spoils its whole list.
  const path = issue.path.filter((step) => typeof step === "string");
  if (issue.code !== "unrecognized_keys") {
    const name = path.join(".");
    const cause = issue.message.replace(/^Invalid (?:input|option): /, "");
    // Every other option's default is a limit too, or harmless.
    const stops = isOfRaces(name) ? "races" : /^$|budget/i.test(name) ? "forks" : "nothing";
    return [{ path, stops, problem: `${name ? `Option "${name}"` : "The plugin's options"}: ${cause}.` }];
  }
  return issue.keys.map((key): Fault => {
    const given = [...path, key].join(".");
    const { name, isNear } = findNearest(path, key);
    // A budget outside `race` may be meant for all forks, however like a race's its name is.
    const meant = isNear && (isOfRaces(given) || !/budget/i.test(key)) ? name : given;
    const stops = isOfRaces(meant) ? "races" : ONLY_SHOWS.has(meant) ? "nothing" : "forks";
    const offer = isNear ? `Did you mean "${name}"?` : `The nearest name is "${name}".`;
    return { path: [...path, key], stops, problem: `Unknown option "${given}". ${offer}` };
  });
}

function without(value: unknown, [key, ...rest]: string[]): unknown {
  if (key === undefined || typeof value !== "object" || value === null) return undefined;
  const { [key]: inner, ...others } = value as Record<string, unknown>;
  return rest.length > 0 ? { ...others, [key]: without(inner, rest) } : others;
}

/** Keeps every good option, and puts the default in place of each bad one. */
export function parseOptions(given: unknown): ParsedOptions {
  const { data, error } = optionsSchema.safeParse(given ?? {});
  if (!error) return { options: data, problems: [] };
  const faults = error.issues.flatMap(faultsOf);
  const rest = faults.reduce((left, { path }) => without(left, path), given);
  const explain = (stops: Fault["stops"], what: string): string | undefined => {
    const problems = faults.filter((fault) => fault.stops === stops).map(({ problem }) => problem);
    return problems.length > 0
      ? `No ${what} starts until the plugin's options are fixed. ${problems.join(" ")}`
      : undefined;
  };
  return {
    options: optionsSchema.parse(rest ?? {}),
    problems: [...new Set(faults.map(({ problem }) => problem))],
    blocked: explain("forks", "fork"),
    racesBlocked: explain("races", "race, split or isolated fork"),
  };
}
