import type { Invocation } from "../fork/start/admit.ts";
import type { Hint, Note, SandboxProblem } from "./notes.ts";
import type { Race, RankedRecord, TestRun, Work } from "./record.ts";
import type { Doubt, Measure } from "./verdict/record.ts";

/** The words that a race needs while it works: for its own forks, for an ask and for a notice. */
export interface RaceText {
  /** All that is known of a race. */
  evidence(race: Race): string;
  test(test: TestRun, base?: TestRun): string;
  measure(measure: Measure, race?: RankedRecord): string;
  doubt(race: Race, work: Work, doubt: Doubt): string;
  /** Some work that would be lost, such as "attempt 1 (a.ts, b.ts)". */
  work(race: Race, work: Work): string;
  note(note: Note): string;
  hint(hint: Hint): string;
  sandboxProblem(problem: SandboxProblem): string;
  baseWarning(race: Race, test: TestRun): { title: string; message: string };
}

/** Who acts on a race. With no `ask` it is the user, by hand. */
export interface Actor extends Invocation {
  text: RaceText;
}
