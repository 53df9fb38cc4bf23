// Stands in for OpenCode in a multiplexer's pane: makes the calls that a test sends to its socket.
import { openCommandPane } from "../../src/panes/command-pane.ts";
import { ForkPanes } from "../../src/panes/fork-panes.ts";
import type { PaneProgram } from "../../src/panes/protocol.ts";
import { forkOf } from "./fork.ts";

const [unix = "", max] = process.argv.slice(2);
const notices: string[] = [];
let program: PaneProgram | undefined;
const { env } = process;
const panes = new ForkPanes({
  mode: "auto",
  max: Number(max),
  env,
  notify: (text) => notices.push(text),
  attach: () => program,
});

const calls = {
  open: (id: string, more: object) => panes.open(forkOf(id, more)),
  write: (id: string, activity) => panes.update({ type: "activity", id, activity }),
  status: (id: string, { step, cost }) =>
    panes.update({ type: "changed", fork: forkOf(id, { step, usage: { cost } }) }),
  close: (id: string) => panes.update({ type: "ended", fork: forkOf(id), result: undefined }),
  dispose: () => panes.dispose(),
  pid: () => process.pid,
  notices: () => notices,
  attach: (next: PaneProgram) => {
    program = next;
  },
  command: (request: Parameters<typeof openCommandPane>[0]) => openCommandPane({ ...request, mode: "auto", env }),
};

Bun.serve({
  unix,
  async fetch(request) {
    const [name, ...args] = (await request.json()) as [keyof typeof calls, ...unknown[]];
    return Response.json((await Reflect.apply(calls[name], undefined, args)) ?? null);
  },
});
console.log("driver ready");
