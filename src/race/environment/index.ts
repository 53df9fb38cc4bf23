// `wrapShell` is imported from ./shell.ts, which is light enough for OpenCode's start.

export { couldNotLoad } from "../../util/excerpt.ts";
export { prepareCheckoutShell } from "./checkout.ts";
export type { CommandResult } from "./command.ts";
export { type Environment, openEnvironment } from "./open.ts";
