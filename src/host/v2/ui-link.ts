import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { messageOf } from "../../util/errors.ts";
import { stripControls } from "../../util/text.ts";
import type { Extension } from "../extension.ts";
import { Presence } from "../presence.ts";
import type { Notice } from "../types.ts";
import { type Context, type RawEvent, toJson } from "./api.ts";
import { RPC, type RpcEvents, type RpcMethods } from "./rpc.ts";
import type { V2State } from "./state.ts";

const CATCH_UP_TIMEOUT_MS = 5000;

export interface UiLink {
  send<Name extends keyof RpcEvents>(name: Name, data: RpcEvents[Name]): Promise<void>;
  isPresent(): Promise<boolean>;
  show(notice: Notice, sessionID?: string): Promise<void>;
  /** Runs `job`, and returns with its result what it showed meanwhile. */
  overhear<T>(job: () => Promise<T>): Promise<{ result: T; shown: string[] }>;
  /** Events come in order, so once one of our own has come back, every earlier one has been handled. */
  catchUp(): Promise<void>;
  receive(event: RawEvent): void;
}

export async function createUiLink(context: Context, state: V2State, serve: Extension["serve"]): Promise<UiLink> {
  const presence = new Presence(state);
  const listeners = new AsyncLocalStorage<string[]>();
  const marks = new Set<string>();
  const { events } = await context.rpc.register(RPC, {
    async serve(request) {
      const { method, input } = request as RpcMethods["serve"]["input"];
      return serve(String(method), input).then(
        (output) => toJson({ output }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
    },
    async pong() {
      presence.hearPong();
      return {};
    },
  });
  // With an instance that is closing, there is nobody to tell.
  const send: UiLink["send"] = (name, data) => events.emit(name as "ui", toJson(data)).catch(() => {});
  return {
    send,
    show(notice, sessionID) {
      const message = stripControls(notice.message);
      listeners.getStore()?.push(message);
      return send("notice", { notice: { ...notice, message }, sessionID });
    },
    async overhear(job) {
      const shown: string[] = [];
      return { result: await listeners.run(shown, job), shown: [...shown] };
    },
    isPresent: () => presence.check(() => send("ping", {})),
    async catchUp() {
      const id = randomUUID();
      marks.add(id);
      await send("mark", { id });
      await state.until(() => !marks.has(id), CATCH_UP_TIMEOUT_MS);
      marks.delete(id);
    },
    receive({ type, data }) {
      if (type === `rpc.${RPC.id}.mark`) marks.delete((data as RpcEvents["mark"]).id);
    },
  };
}
