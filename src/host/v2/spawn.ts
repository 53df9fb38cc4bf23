import { writeFile } from "node:fs/promises";
import path from "node:path";
import { codeOf, Refusal } from "../../util/errors.ts";
import { dataDirectory, isInside } from "../../util/paths.ts";
import type { SpawnRequest } from "../host.ts";
import type { SessionInfo } from "../types.ts";
import { type Context, METADATA_KEY, toJson, toRawModel, toSessionInfo } from "./api.ts";
import { saveInheritance } from "./inherit.ts";
import { toRawRules } from "./permissions.ts";
import { state } from "./state.ts";

/** Git keeps an attempt's work already. A plugin cannot set config, but the host reads it from every folder above. */
async function switchSnapshotsOff(directory: string): Promise<void> {
  if (!isInside(dataDirectory(), directory)) return;
  const config = `${JSON.stringify({ snapshots: false })}\n`;
  await writeFile(path.join(dataDirectory(), "opencode.json"), config, { flag: "wx" }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
}

/** A plugin reaches another directory only through a session there. */
export async function warmUp({ session }: Context, directory: string): Promise<void> {
  if (state.instances.has(directory)) return;
  await switchSnapshotsOff(directory);
  const { id: sessionID } = await session.create({ title: "Preparing an attempt", location: { directory } });
  await session.command({ sessionID, name: "", text: "" }).catch(() => {});
  await session.remove({ sessionID });
}

/** A child is always created in its parent's directory. */
async function moveTo({ session }: Context, sessionID: string, directory: string): Promise<void> {
  await switchSnapshotsOff(directory);
  await session.move({ sessionID, directory });
  await session.wait({ sessionID });
  if ((await session.get({ sessionID })).location.directory !== directory)
    throw new Refusal(`OpenCode did not move the session to ${directory}.`);
  // Looking for a command, even one that is not there, waits until the directory's plugins have loaded.
  if (!state.instances.has(directory)) await session.command({ sessionID, name: "", text: "" }).catch(() => {});
  if (!state.instances.has(directory))
    throw new Refusal(`The plugin does not load in ${directory}. Name it in OpenCode's config by an absolute path.`);
}

export async function spawnSession(context: Context, request: SpawnRequest): Promise<SessionInfo> {
  const { parentID, title, directory, agent, model, rules, stored } = request;
  const inherited = await saveInheritance(context, request);
  const created = await context.session.create({
    ...(parentID ? { parentID } : { location: { directory } }),
    title,
    agent,
    model: toRawModel(model),
    permissions: toRawRules(rules),
    metadata: toJson({ [METADATA_KEY]: { ...stored, inherited } }),
  });
  if (created.location.directory !== directory) {
    await moveTo(context, created.id, directory).catch(async (error: unknown) => {
      await context.session.remove({ sessionID: created.id });
      throw error;
    });
  }
  return { ...toSessionInfo(created), directory };
}
