import type { Info, ToolContext } from "@opencode/plugin/promise/tool";
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import type { ToolSpec } from "../extension.ts";
import { runTool } from "../invoke.ts";
import { evaluate } from "../rules.ts";
import type { Ask, Caller } from "../types.ts";
import { withMark } from "./api.ts";
import { askFor, enforceAsks } from "./ask.ts";
import { readCaller } from "./caller.ts";
import { letForksDelegate } from "./delegate.ts";
import { readFlags, readVisible } from "./history.ts";
import { renamePermission } from "./permissions.ts";
import type { Adapter } from "./state.ts";

const PROGRESS_INTERVAL_MS = 200;

/** Describes the arguments to the model, and lets any through: the tool forgives blanks that the host would refuse. */
function describeOnly(schema: z.ZodObject): Info["input"] {
  const { $schema: _, ...described } = z.toJSONSchema(schema, { io: "input" });
  const jsonSchema = { input: () => described, output: () => described };
  const validate = (value: unknown): { value: unknown } => ({ value });
  return { "~standard": { version: 1, vendor: "opencode-boomerang", validate, jsonSchema } };
}

function ask(adapter: Adapter, call: ToolContext, { rules }: Caller, question: Ask): Promise<void> {
  const { permission, patterns, title, details, force } = question;
  const forced =
    force ||
    (adapter.extension.asksByDefault.includes(permission) &&
      patterns.some((one) => evaluate(rules, permission, one) === "ask"));
  // An "always" would be saved, and then have no effect.
  const save = forced ? [] : patterns;
  const metadata = { ...details, ...(title && { title }) };
  return askFor(adapter, call, { action: renamePermission(permission), resources: patterns, save, metadata }, forced);
}

function toTool(adapter: Adapter, spec: ToolSpec): Info {
  const { context, host, state } = adapter;
  return {
    name: spec.name,
    description: spec.description,
    input: describeOnly(spec.schema),
    options: { codemode: false },
    async execute(input, call) {
      const { sessionID, agent, messageID, signal } = call;
      const [caller, flags] = await state.callers.run(messageID, async () => {
        const origin = { agent, messageID, visible: await readVisible(context, sessionID) };
        return Promise.all([readCaller(adapter, sessionID, origin), readFlags(context, sessionID, origin.visible)]);
      });
      // It fails once the call has been stopped.
      const show = (progress: string): void => void call.progress({ progress }).catch(() => {});
      const given = { caller, flags, signal, ask: (question: Ask) => ask(adapter, call, caller, question) };
      const screen = { intervalMs: PROGRESS_INTERVAL_MS, show };
      const { content: text, details, failed } = await runTool(spec, input, given, screen);
      // The host drops what a stopped tool returns, and with it the fork's id and work.
      if (signal.aborted) {
        const line = failed ?? text.split("\n", 1)[0];
        host
          .deliver(sessionID, { key: `${messageID}/${call.id}`, text, details, line, wake: false })
          .catch((error: unknown) => host.notify({ level: "error", message: `${messageOf(error)}\n${text}` }));
      }
      return { content: text, metadata: withMark({ details, failed }) };
    },
  };
}

export async function registerTools(adapter: Adapter): Promise<void> {
  const { context, extension } = adapter;
  const tools = extension.tools.map((spec) => toTool(adapter, spec));
  await context.tool.transform((editor) => {
    for (const tool of tools) editor.add(tool);
    editor.update("subagent", (tool) => {
      tool.execute = letForksDelegate(adapter, tool.execute);
    });
  });
  await enforceAsks(adapter);
}
