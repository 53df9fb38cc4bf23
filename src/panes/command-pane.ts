// A pane for the user to work in, such as another tool or a checkout's shell.
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { chooseMultiplexer, isInMultiplexer, type Surroundings } from "./detect.ts";
import { createFeed } from "./feed.ts";
import { encode, type FromViewer, type PaneProgram, readMessages } from "./protocol.ts";

/** Variables that describe our pane or OpenCode, and would mislead another program or give it OpenCode's password. */
const NOT_INHERITED = /^(TMUX.*|ZELLIJ.*|TERM|COLUMNS|LINES|AGENT|OPENCODE.*)$/;

/** The program inherits `env`, with `variables` on top. */
type Request = Surroundings & {
  argv: readonly string[];
  variables?: PaneProgram["env"];
  directory: string;
  title: string;
};
type Result =
  { status: "opened"; multiplexer: string } | { status: "no-multiplexer" } | { status: "failed"; cause: string };

async function launch({ mode, env, argv, variables, directory, title }: Request): Promise<Result> {
  const multiplexer = await chooseMultiplexer({ mode, env });
  const kept = Object.entries({ ...env, ...variables }).filter(([name]) => !NOT_INHERITED.test(name));
  const reply = Promise.withResolvers<FromViewer>();
  // The arguments go over the feed: tmux caps a command's length, and both multiplexers keep and show commands.
  const feed = await createFeed(env, (viewer) => {
    readMessages<FromViewer>(viewer, reply.resolve);
    viewer.on("close", () => reply.resolve({ kind: "failed", cause: "the pane closed before its program started" }));
    viewer.write(encode({ kind: "launch", argv, env: Object.fromEntries(kept), directory, title, lasting: true }));
  });
  try {
    await multiplexer.openFocused({ argv: feed.argv, title });
    await feed.waitForViewer();
    const message = await reply.promise;
    if (message.kind === "failed") throw new Error(message.cause);
    return { status: "opened", multiplexer: multiplexer.name };
  } finally {
    feed.close();
  }
}

/** Runs a program in a new, focused pane that outlives us. Never rejects. */
export async function openCommandPane(request: Request): Promise<Result> {
  if (!isInMultiplexer(request)) return { status: "no-multiplexer" };
  const title = oneLine(request.title, 80);
  return launch({ ...request, title }).catch((error: unknown) => ({ status: "failed", cause: messageOf(error) }));
}
