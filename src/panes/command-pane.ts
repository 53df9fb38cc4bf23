import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { chooseMultiplexer, isInMultiplexer } from "./detect.ts";
import { createFeed } from "./feed.ts";
import { encode, type FromViewer, readMessages } from "./protocol.ts";
import type { CommandPaneRequest, CommandPaneResult } from "./types.ts";

/** Variables that describe our pane or OpenCode, and would mislead another program or give it OpenCode's password. */
const NOT_INHERITED = /^(TMUX.*|ZELLIJ.*|TERM|COLUMNS|LINES|AGENT|OPENCODE.*)$/;

async function launch(request: CommandPaneRequest): Promise<CommandPaneResult> {
  const { mode, env, argv, variables, directory, title } = request;
  const multiplexer = await chooseMultiplexer(mode, env);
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
    if (message.kind === "failed") return { status: "failed", cause: message.cause };
    return { status: "opened", multiplexer: multiplexer.name };
  } finally {
    feed.close();
  }
}

/** Runs a program in a new, focused pane that outlives us. Never rejects. */
export async function openCommandPane(request: CommandPaneRequest): Promise<CommandPaneResult> {
  if (!isInMultiplexer(request.mode, request.env)) return { status: "no-multiplexer" };
  const title = oneLine(request.title, 80);
  return launch({ ...request, title }).catch((error: unknown) => ({ status: "failed", cause: messageOf(error) }));
}
