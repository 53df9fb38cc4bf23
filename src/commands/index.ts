import type { App } from "../fork/app.ts";
import type { CommandInput, CommandSpec, CommandTurn } from "../host/extension.ts";
import { messageOf } from "../util/errors.ts";

export interface Command {
  description: string;
  /** Each loads on first use. */
  load(): Promise<(app: App, input: CommandInput) => Promise<CommandTurn | undefined> | Promise<void>>;
  /** It leaves the chat as it was, even when it fails. */
  isAside?: true;
  usesSelection?: true;
}

const btw = { load: async () => (await import("./btw.ts")).btwCommand, isAside: true } satisfies Partial<Command>;

const COMMANDS: Record<string, Command> = {
  fork: {
    description: "do a task in a fork, and get a summary back",
    load: async () => (await import("./fork.ts")).forkCommand,
    usesSelection: true,
  },
  fold: {
    description: "fold finished turns into a summary",
    load: async () => (await import("./fold.ts")).foldCommand,
  },
  unfold: { description: "take back the latest fold", load: async () => (await import("./fold.ts")).unfoldCommand },
  btw: { ...btw, description: "ask a side question, leaving this chat alone" },
  side: { ...btw, description: "ask a side question (same as /btw)" },
  handoff: {
    description: "carry on in a new chat, model or tool",
    load: async () => (await import("./handoff.ts")).handoffCommand,
    isAside: true,
  },
  forks: {
    description: "list, stop, review and apply forks and races",
    load: async () => (await import("./forks.ts")).forksCommand,
  },
};

export function createCommands(app: App, more: Record<string, Command>): CommandSpec[] {
  return Object.entries({ ...COMMANDS, ...more }).map(([name, { load, isAside, ...spec }]) => ({
    ...spec,
    name,
    async execute(input) {
      try {
        return (await (await load())(app, input)) ?? undefined;
      } catch (error) {
        const level = error instanceof (await import("./flags.ts")).UsageRequest ? "info" : "error";
        const notice = { title: `/${name}`, level, message: messageOf(error), durationMs: 15_000 } as const;
        if (isAside) app.host.notify(notice);
        else await app.host.reply(input.sessionID, notice);
        return undefined;
      }
    },
  }));
}
