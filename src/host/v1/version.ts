import manifest from "../../../package.json" with { type: "json" };
import { Refusal } from "../../util/errors.ts";
import type { Connection } from "./api.ts";

/** Versions that are not plain releases, such as development builds at 0.0.0, are taken on trust. */
export function isTooOld(version: string): boolean {
  return /^[1-9]\d*\.\d+\.\d+$/.test(version) && !Bun.semver.satisfies(version, manifest.engines.opencode);
}

/** Before 1.17 a fork's subagent escapes its rules. The host checks `engines` for packages, but not for a folder. */
export async function assertSupported(connection: Connection): Promise<void> {
  const version = (await (await connection()).global.health()).data?.version ?? "";
  if (!isTooOld(version)) return;
  throw new Refusal(
    `opencode-boomerang needs OpenCode ${manifest.engines.opencode}, and this is ${version}. Run \`opencode upgrade\`.`,
    "unsupported",
  );
}
