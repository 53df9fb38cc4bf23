import { dispatchFork as dispatch, type ForkWish } from "../fork/actions/dispatch.ts";
import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { formatDispatched } from "../format/model/fork.ts";

/** @deprecated Use `fork/actions/dispatch.ts`. */
export async function dispatchFork(app: App, invocation: Invocation, wish: ForkWish): Promise<string> {
  return formatDispatched(await dispatch(app, invocation, wish)).content;
}
