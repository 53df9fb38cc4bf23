import * as seconds from "../util/seconds.ts";

export { parseTask, readContext, SHARED_FLAGS } from "./fork.ts";

export function readSeconds(value: string | true | undefined): number | undefined {
  return typeof value === "string" ? seconds.readSeconds(value, "--timeout") : undefined;
}
