import type { Activity } from "../host/activity.ts";
import type { Host } from "../host/host.ts";
import type { ParsedOptions } from "../options.ts";
import type { Registry } from "./registry.ts";
import type { ForkView } from "./view.ts";

export type ForkEvent =
  { type: "started" | "changed" | "ended"; fork: ForkView } | { type: "activity"; id: string; activity: Activity };

/** What every part of the plugin is handed: the host, the options, what is running, and a way to say what forks do. */
export interface App extends ParsedOptions {
  host: Host;
  registry: Registry;
  publish(event: ForkEvent): void;
}
