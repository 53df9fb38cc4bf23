// Test output that says the same of every candidate tells the judge nothing about any, so it is shown once.

/** Each run has its own folder, ports and timings. */
const VARYING = /(?<![\w.])\/\S*\/(?=[^\s/]+)|\b\d+(\.\d+)? ?(ms|s|seconds)\b|duration_ms:? [\d.]+|:\d{5}\b/g;

/** Equal for texts that differ in nothing else. */
export const keyOf = (text: string): string => text.replace(VARYING, "").trim();

/** Splits outputs into the lines that all of them have, and each one's own. */
export function splitShared(outputs: string[]): { shared: string; own: string[] } {
  if (outputs.length < 2) return { shared: "", own: outputs };
  const lines = outputs.map((output) => output.split("\n"));
  const keys = lines.map((some) => new Set(some.map(keyOf)));
  const isShared = (line: string): boolean => keys.every((some) => some.has(keyOf(line)));
  return {
    shared: lines[0]?.filter(isShared).join("\n").trim() ?? "",
    own: lines.map((some) => some.filter((line) => !isShared(line)).join("\n")),
  };
}
