import type { Info, ToolContext } from "@opencode/plugin/promise/tool";
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import { SharedJobs } from "../../util/queue.ts";
import type { Extension, ToolSpec } from "../extension.ts";
import type { Host } from "../host.ts";
import { evaluate } from "../rules.ts";
import { runTool } from "../tool-runs.ts";
import type { Ask, Caller, TurnFlags } from "../types.ts";
import { type Context, withMark } from "./api.ts";
import { askFor, enforceAsks } from "./ask.ts";
import { readCaller } from "./caller.ts";
import { letForksDelegate } from "./delegate.ts";
import { readFlags, readVisible } from "./history.ts";
import { renamePermission } from "./permissions.ts";

const PROGRESS_INTERVAL_MS = 200;

interface Parts {
  host: Host;
  context: Context;
  extension: Extension;
}

/** Describes the arguments to the model, and lets any through: the tool forgives blanks that the host would refuse. */
function describeOnly(schema: z.ZodObject): Info["input"] {
  const { $schema: _, ...described } = z.toJSONSchema(schema, { io: "input" });
  const jsonSchema = { input: () => described, output: () => described };
  const standard = {
    version: 1,
    vendor: "opencode-boomerang",
    validate: (value: unknown) => ({ value }),
    jsonSchema,
  } as const;
  return { "~standard": standard };
}

function ask({ context, extension }: Parts, call: ToolContext, { rules }: Caller, question: Ask): Promise<void> {
  const { permission, patterns, title, details, force } = question;
  const forced =
    force ||
    (extension.asksByDefault.includes(permission) &&
      patterns.some((one) => evaluate(rules, permission, one) === "ask"));
  // An "always" would be saved, and then have no effect.
  const save = forced ? [] : patterns;
  return askFor(
    context,
    call,
    {
      action: renamePermission(permission),
      resources: patterns,
      save,
      metadata: { ...details, ...(title && { title }) },
    },
    forced,
  );
}

type Origin = [Caller, TurnFlags | undefined];

/** The calls of one message start together, and have one caller. */
const origins = new SharedJobs<Origin>();

async function readOrigin({ host, context }: Parts, { sessionID, agent, messageID }: ToolContext): Promise<Origin> {
  const visible = await readVisible(context, sessionID);
  return Promise.all([
    readCaller(host, context, sessionID, { agent, messageID, visible }),
    readFlags(context, sessionID, visible),
  ]);
}

function toTool(parts: Parts, spec: ToolSpec): Info {
  const { host } = parts;
  return {
    name: spec.name,
    description: spec.description,
    input: describeOnly(spec.schema),
    options: { codemode: false },
    async execute(input, call) {
      const { sessionID, messageID, signal } = call;
      const [caller, flags] = await origins.run(messageID, () => readOrigin(parts, call));
      // It fails once the call has been stopped.
      const show = (progress: string): void => void call.progress({ progress }).catch(() => {});
      const {
        content: text,
        details,
        failed,
      } = await runTool(
        spec,
        input,
        { caller, flags, signal, ask: (question) => ask(parts, call, caller, question) },
        { intervalMs: PROGRESS_INTERVAL_MS, show },
      );
      // The host drops what a stopped tool returns, and with it the fork's id and work.
      if (signal.aborted) {
        host
          .deliver(sessionID, {
            key: `${messageID}/${call.id}`,
            text,
            details,
            line: text.split("\n", 1)[0],
            wake: false,
          })
          .catch((error: unknown) => host.notify({ level: "error", message: `${messageOf(error)}\n${text}` }));
      }
      return { content: text, metadata: withMark({ details, failed }) };
    },
  };
}

export async function registerTools(parts: Parts): Promise<void> {
  const { host, context, extension } = parts;
  const tools = extension.tools.map((spec) => toTool(parts, spec));
  await context.tool.transform((editor) => {
    for (const tool of tools) editor.add(tool);
    editor.update("subagent", (tool) => {
      tool.execute = letForksDelegate(host, context, tool.execute);
    });
  });
  await enforceAsks(context);
}
