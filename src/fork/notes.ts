/** What the books may lack after a failure: the marker for recovery, the cost in the history, or the record. */
export type Bookkeeping = "marker" | "history" | "record";

/** Something that a fork's parent is told beside its result: a skip, a cut, a fallback or a limit that is near. */
export type ForkNote =
  | { code: "queued"; limit: number }
  /** It has a briefing, though the live context was wanted. */
  | { code: "not-full"; cause: string }
  /** Of these files it has only the ranges that its chat read. */
  | { code: "narrowed"; files: string[] }
  /** Files were left out or cut. The parent is `told` in the same words as the fork. */
  | { code: "skipped"; told: string }
  | { code: "not-attached"; file: string; cause: string }
  /** A steer named another model. */
  | { code: "model-kept" }
  /** A steer that the run ended before. */
  | { code: "not-sent"; text: string }
  | { code: "fallback"; from: string; to: string; cause: string }
  | { code: "budget"; cause: string }
  | { code: "not-stored"; what: Bookkeeping; cause: string };
