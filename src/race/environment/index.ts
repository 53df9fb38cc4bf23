export type { CommandResult } from "./command.ts";
