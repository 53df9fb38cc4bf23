import { startOpenCode } from "../test/support/opencode.ts";
import { inputCost, MODELS } from "../test/support/providers/index.ts";
import { printRow } from "./report.ts";

const TARGET = 1.3;
/** Two of these are about 19,000 tokens as a model is sent them. */
const source = (name: string): string =>
  Array.from(
    { length: 480 },
    (_, line) => `export const ${name}${line} = "the words of one more line in a long file";`,
  ).join("\n");

/** Each side gets an OpenCode and stand-ins of its own, so that both start with an empty cache. */
async function costOfFirstRequests(model: string, attempts: number): Promise<number> {
  const files = { "a.ts": source("a"), "b.ts": source("b") };
  const oc = await startOpenCode({
    standIns: true,
    files,
    permission: { fork_race: "allow" },
    options: { race: { select: "manual" } },
  });
  const marks = Array.from({ length: attempts }, () => oc.script("Done."));
  const task = attempts > 1 ? { prompt: "Improve it.", approaches: marks } : { prompt: marks[0] };
  await (await oc.chat()).call(
    attempts > 1 ? "fork_race" : "fork_session",
    { ...task, files: Object.keys(files) },
    { model },
  );
  const requests = marks.flatMap((mark) => oc.model.requestsFor(mark));
  await oc.stop();
  if (requests.length !== attempts) throw new Error(`Expected ${attempts} first requests, and got ${requests.length}.`);
  return inputCost(requests);
}

export async function benchCache(): Promise<void> {
  for (const [provider, model] of Object.entries(MODELS)) {
    const [race, fork] = [await costOfFirstRequests(model, 3), await costOfFirstRequests(model, 1)];
    const figures = `${race.toFixed(0)} / ${fork.toFixed(0)} tokens = ${(race / fork).toFixed(2)}×`;
    printRow(
      `Simulated input cost of three attempts on ${provider}, against one fork's`,
      figures,
      `≤ ${TARGET}×`,
      race / fork <= TARGET,
    );
  }
}
