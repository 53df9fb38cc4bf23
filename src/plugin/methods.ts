// The parts that each method of the terminal half's service is made of.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";

export const chat = z.object({ sessionID: z.string() });
export const oneFork = chat.extend({ id: z.string() });

export interface Method<Schema extends z.ZodType = z.ZodType, Output = unknown> {
  schema: Schema;
  run(app: App, input: z.infer<Schema>): Promise<Output>;
}

export function method<Schema extends z.ZodType, Output>(
  schema: Schema,
  run: Method<Schema, Output>["run"],
): Method<Schema, Output> {
  return { schema, run };
}

/** The user confirmed it by hand, so nothing is asked, but the chat's denials hold. */
export async function byHand({ host }: App, sessionID: string): Promise<Invocation> {
  return { caller: await host.caller(sessionID) };
}
