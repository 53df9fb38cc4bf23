import type { Activity } from "../host/activity.ts";
import type { Host } from "../host/host.ts";
import type { ParsedOptions } from "../options.ts";
import type { ForkReport, ForkResult } from "./finish/report.ts";
import type { ForkNote } from "./notes.ts";
import type { RaceLoader } from "./races.ts";
import type { Registry } from "./registry.ts";
import type { Posting } from "./store/record.ts";
import type { ForkView } from "./view.ts";

export type ForkEvent =
  | { type: "started" | "changed"; fork: ForkView }
  | { type: "ended"; fork: ForkView; result: ForkResult }
  | { type: "activity"; id: string; activity: Activity };

type Text = Pick<Posting, "text" | "line" | "details">;

/** The text that is needed below `format/`, as when a result is stored for later. */
export interface Formatter {
  delivery(report: ForkReport): Text;
  /** For a fork that a crash cut short. */
  interruption(fork: ForkView, changes: ForkReport["changes"]): Text;
  /** The lines below a result's summary. */
  facts(report: ForkReport): string[];
  notes(notes: ForkNote[]): string[];
  /** A fork in a list. */
  row(fork: ForkView): string;
  /** The line on a call that waits for a fork. */
  progress(fork: ForkView): string;
}

/** What every part of the plugin is handed: the host, the options, what is running, and a way to say what forks do. */
export interface App extends ParsedOptions {
  host: Host;
  registry: Registry;
  format: Formatter;
  races?: RaceLoader;
  publish(event: ForkEvent): void;
}
