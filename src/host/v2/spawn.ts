import { writeFile } from "node:fs/promises";
import path from "node:path";
import { codeOf, Refusal } from "../../util/errors.ts";
import { dataDirectory, isInside } from "../../util/paths.ts";
import type { SpawnRequest } from "../host.ts";
import { metadataOfChild, readLink } from "../inheritance.ts";
import { toRawModel } from "../models.ts";
import { notLoaded } from "../refusals.ts";
import type { SessionInfo } from "../types.ts";
import { toJson, toSessionInfo } from "./api.ts";
import { inheritedSchema, saveInheritance } from "./inherit.ts";
import { toRawRules } from "./permissions.ts";
import type { Adapter } from "./state.ts";
import { lendTools } from "./worktree-tools.ts";

const LOAD_TIMEOUT_MS = 10_000;

/** Git keeps an attempt's work already. A plugin cannot set config, but the host reads it from every folder above. */
async function switchSnapshotsOff(directory: string): Promise<void> {
  if (!isInside(dataDirectory(), directory)) return;
  const config = `${JSON.stringify({ snapshots: false })}\n`;
  await writeFile(path.join(dataDirectory(), "opencode.json"), config, { flag: "wx" }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
}

/** The one call of a plugin's that takes another directory. The host then loads that directory's plugins by itself. */
export async function warmUp(adapter: Adapter, directory: string): Promise<void> {
  const { context, state } = adapter;
  if (state.instances.has(directory)) return;
  await Promise.all([switchSnapshotsOff(directory), lendTools(adapter, directory)]);
  await context.agent.list({ location: { directory } });
  await state.until(() => state.instances.has(directory), LOAD_TIMEOUT_MS);
}

/** A child is always created in its parent's directory. */
async function moveTo(adapter: Adapter, sessionID: string, directory: string): Promise<void> {
  const { context, state } = adapter;
  const { session } = context;
  await Promise.all([switchSnapshotsOff(directory), lendTools(adapter, directory)]);
  await session.move({ sessionID, directory });
  await session.wait({ sessionID });
  if ((await session.get({ sessionID })).location.directory !== directory)
    throw new Refusal(`OpenCode did not move the session to ${directory}.`, "failed");
  // Looking for a command, even one that is not there, waits until the directory's plugins have loaded.
  if (!state.instances.has(directory)) await session.command({ sessionID, name: "", text: "" }).catch(() => {});
  if (!state.instances.has(directory)) throw notLoaded(directory);
}

export async function spawnSession(adapter: Adapter, request: SpawnRequest): Promise<SessionInfo> {
  const { context, host, state } = adapter;
  const { parentID, title, directory, agent, model, rules } = request;
  const inherited = await saveInheritance(adapter, request);
  const created = await context.session.create({
    ...(parentID ? { parentID } : { location: { directory } }),
    title,
    agent,
    model: toRawModel(model),
    permissions: toRawRules(rules),
    metadata: toJson(metadataOfChild(request, host.root, inherited)),
  });
  if (created.location.directory !== directory) {
    await moveTo(adapter, created.id, directory).catch(async (error: unknown) => {
      await context.session.remove({ sessionID: created.id });
      throw error;
    });
  }
  const session = { ...toSessionInfo(created), directory };
  state.links.set(session.id, parentID ? readLink(session, inheritedSchema) : null);
  return session;
}
