import type { App } from "../../fork/app.ts";
import { tellParent } from "../../fork/finish/deliver.ts";
import type { Invocation } from "../../fork/start/admit.ts";
import { oneLine } from "../../util/text.ts";
import { publishChange } from "../events.ts";

export type Actor = Pick<Invocation, "caller" | "ask">;

export const isByHand = ({ ask }: Actor): boolean => ask === undefined;

/** Joins the lines of what an action did. Screens are brought up to date, and so is a model that did not do it itself. */
export function reportAction(app: App, actor: Actor, id: string, lines: string[]): string {
  const message = lines.map((line) => oneLine(line, 3000)).join("\n");
  const { session } = actor.caller;
  publishChange(app, session.id, { id });
  if (isByHand(actor)) tellParent(app, session.id, message);
  return message;
}
