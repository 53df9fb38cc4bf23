// The few shapes of reactive state that the screens use, on the host's Solid.
import { createEffect, createMemo, createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import { messageOf } from "../util/errors.ts";

export type Signal<Value> = (() => Value) & { set(value: Value): void };

export function signal<Value>(initial: Value): Signal<Value> {
  const [read, write] = createSignal(initial);
  return Object.assign(read, { set: (value: Value) => void write(value) });
}

/** Calls `run` at the start, and whenever `read` gives another value. What `run` sets up lasts until the next call. */
export function watch<Value>(read: () => Value, run: (value: Value) => unknown): void {
  const latest = createMemo(read);
  createEffect(() => {
    const value = latest();
    untrack(() => run(value));
  });
}

export function repeatWhile(holds: () => boolean, intervalMs: number, run: () => unknown): void {
  watch(holds, (isOn) => {
    const timer = isOn ? setInterval(run, intervalMs) : undefined;
    onCleanup(() => clearInterval(timer));
  });
}

/** Neither, while it loads. */
export type Loaded<Value> = { value?: Value; error?: string };

export function settle<Value>(answer: Promise<Value>): Promise<Loaded<Value>> {
  return answer.then((value) => ({ value })).catch((error: unknown) => ({ error: messageOf(error) }));
}

/** Asks about whatever `read` gives, and drops an answer that a newer request has overtaken. */
export function follow<Key, Value>(
  read: () => Key | undefined,
  request: (key: Key) => Promise<Value> | undefined,
): () => Loaded<Value> {
  const result = signal<Loaded<Value>>({});
  let latest: Promise<Value> | undefined;
  watch(read, async (key) => {
    result.set({});
    const own = key === undefined ? undefined : request(key);
    latest = own;
    const loaded = own && (await settle(own));
    if (loaded && own === latest) result.set(loaded);
  });
  return result;
}
