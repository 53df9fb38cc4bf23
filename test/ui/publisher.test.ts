import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { createPublisher } from "../../src/plugin/publisher.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test("the terminal gets the latest of each fork's changes, and none from before an ending after it", () => {
  const heard: string[] = [];
  const host = { oneShot: true, ui: { emit: ({ type, fork }) => heard.push(`${fork.id} ${type} ${fork.step}`) } };
  const publish = createPublisher(host as never, {} as never, {} as never);
  const tell = (id: string, type: string, step: number) => publish({ type, fork: { id, kind: "fork", step } } as never);
  for (const step of [1, 2]) for (const id of ["a", "b"]) tell(id, "changed", step);
  tell("b", "ended", 3);
  expect(heard).toEqual(["b ended 3"]);
  jest.runAllTimers();
  expect(heard).toEqual(["b ended 3", "a changed 2"]);
});
