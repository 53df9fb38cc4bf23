// 1.x shows asks only in a main chat, and only its own and its children's. The rest would wait for ever.
import { createEffect, createMemo, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { PermissionRequest, QuestionRequest } from "@opencode-ai/sdk/v2/client";
import type { Lineage } from "../../fork/store/lineage.ts";
import { textBlock, useTerminalDimensions } from "../elements.ts";
import { nameFork } from "../fork-lines.ts";
import { clickable, type Line, line, muted, strong } from "../lines.ts";
import { isUserBusy } from "../prompt-box.ts";
import { repeatWhile, signal, watch } from "../reactive.ts";
import type { ShownSession, Ui } from "../state.ts";
import { askPermission, askQuestion } from "./ask-dialogs.ts";
import { mountAtBottom } from "./terminal.ts";

const IDLE_POLL_MS = 200;

type Request = PermissionRequest | QuestionRequest;

interface Ask {
  request: Request;
  lineage: Lineage;
  /** A reply must go to the instance that asked, which for an attempt is its worktree's. */
  directory: string;
}

function belongsHere({ lineage: { fork, depth } }: Ask, here: ShownSession, ui: Ui): boolean {
  if (here.role !== "main") return fork?.id === here.lineage.fork?.id;
  // The forks of a chat that this one carries on from are no children of it.
  return fork !== undefined && ui.isOurs(fork.source) && (depth > 1 || fork.source !== here.sessionID);
}

function trackAsks({ client, event: events }: TuiPluginApi, ui: Ui): () => Ask[] {
  const asks = signal<Ask[]>([]);
  const open = new Set<string>();
  async function add(request: Request): Promise<void> {
    const { id, sessionID } = request;
    if (open.has(id)) return;
    open.add(id);
    const session = (await client.session.get({ sessionID }, { throwOnError: true })).data;
    const lineage = session.parentID ? await ui.call("lineage", { sessionID }) : undefined;
    if (lineage?.fork && open.has(id)) asks.set([...asks(), { request, lineage, directory: session.directory }]);
  }
  function remove(id: string): void {
    open.delete(id);
    asks.set(asks().filter(({ request }) => request.id !== id));
  }
  for (const type of ["permission.asked", "question.asked"] as const)
    onCleanup(events.on(type, ({ properties }) => void ui.guard(() => add(properties))));
  for (const type of ["permission.replied", "question.replied", "question.rejected"] as const)
    onCleanup(events.on(type, ({ properties }) => remove(properties.requestID)));
  // The host drops an aborted turn's asks without an event.
  ui.terminal.onEvent((event) => {
    if (event.type !== "ended") return;
    for (const { request, lineage } of asks()) if (lineage.fork?.id === event.fork.id) remove(request.id);
  });

  // A terminal that attached later has missed the events.
  async function catchUp(directory: string): Promise<void> {
    const lists = await Promise.all([client.permission.list({ directory }), client.question.list({ directory })]);
    await Promise.all(lists.flatMap(({ data }): Request[] => data ?? []).map(add));
  }
  const heldUp = (): string[] => ui.forks().flatMap((fork) => (fork.waiting ? fork.directory : []));
  const catchUpAll = (): Promise<void> => ui.guard(() => Promise.all([...new Set(heldUp())].map(catchUp)));
  watch(() => heldUp().join("\n"), catchUpAll);
  return asks;
}

async function answer({ client }: TuiPluginApi, ui: Ui, { request, lineage, directory }: Ask): Promise<void> {
  const fork = ui.findFork(lineage.fork?.id);
  const asker = `${lineage.depth > 1 ? "a subagent of " : ""}${fork ? nameFork(fork) : "a fork"}`;
  const address = { requestID: request.id, directory };
  const strictly = { throwOnError: true } as const;
  if ("permission" in request) {
    const reply = await askPermission(ui, asker, request);
    if (reply) await client.permission.reply({ ...address, reply }, strictly);
    return;
  }
  const answers: string[][] = [];
  for (const question of request.questions) {
    const given = await askQuestion(ui, asker, question);
    if (given === "reject") await client.question.reject(address, strictly);
    if (!Array.isArray(given)) return;
    answers.push(given);
  }
  await client.question.reply({ ...address, answers }, strictly);
}

export function showHiddenAsks(api: TuiPluginApi, ui: Ui): void {
  const { terminal, shown } = ui;
  const asks = trackAsks(api, ui);
  const waiting = createMemo(() => {
    const here = shown();
    return here ? asks().filter((ask) => belongsHere(ask, here, ui)) : [];
  });
  const offered = new WeakSet<Ask>();
  let answering: Ask | undefined;

  async function show(ask: Ask | undefined): Promise<void> {
    if (!ask || answering) return;
    answering = ask;
    offered.add(ask);
    await ui.guard(() => answer(api, ui, ask));
    answering = undefined;
  }
  createEffect(() => {
    const all = waiting();
    // It was answered elsewhere, or its fork was stopped.
    if (answering && !all.includes(answering)) untrack(terminal.closeDialog);
    if (all.length > 0) ui.addCommand("answer", "Answer a fork that is waiting", () => show(all[0]), true);
  });
  // An Enter meant for the prompt must not grant a permission, so the dialog waits for a pause.
  const offer = (): unknown => isUserBusy(terminal) || show(waiting().find((ask) => !offered.has(ask)));
  repeatWhile(() => waiting().length > 0, IDLE_POLL_MS, offer);

  const reminder = line(strong("? A fork is waiting for you: ", "warning"), "/answer", muted(", or the palette"));
  const draw = (): Line[] => clickable(waiting().length > 0 && reminder, () => show(waiting()[0]));
  mountAtBottom(api, 140, () => {
    const size = useTerminalDimensions();
    return textBlock(terminal, () => size().width - 4, draw);
  });
}
