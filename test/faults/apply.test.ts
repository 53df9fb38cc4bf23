// host: any
// kill -9 while the user's files are being changed. Applies take turns, so each needs a crash of its own.
import { expect, test } from "bun:test";
import { watch } from "node:fs";
import { waitUntil } from "../support/multiplexers.ts";
import { field } from "../support/opencode.ts";
import { race } from "../support/races.ts";
import { useHarness } from "./harness.ts";

const MANY = 300;
const oc = useHarness({ snapshots: false });
const { sandbox, traps, writes } = oc;

test("amid the files of an apply leaves all of them or none", async () => {
  const many = oc.tools.bash(`for n in $(seq ${MANY}); do echo $n > applied-$n.txt; done`);
  const { control, chat } = await race(oc, [[many], ["Nothing."]]);
  // If the kill comes late, the apply has still not ended.
  void traps.hang("git *update refs/boomerang/*/applied *").catch(() => {});
  const killed = Promise.withResolvers<void>();
  const watcher = watch(sandbox.workspace, (_, name) => name?.startsWith("applied-") && killed.resolve(oc.host.kill()));
  control("apply", { attempt: 1 }).catch(() => {});
  await killed.promise.finally(() => watcher.close());
  traps.clear();
  expect(oc.listNewFiles()).not.toEqual([]);
  await oc.restart();
  await waitUntil(() => oc.listNewFiles().length === 0);
  expect(field(await control("list"), "applied")).toStartWith("nothing");
  expect(await control("apply", { attempt: 1 })).toStartWith("Applied");
  expect(oc.listNewFiles()).toHaveLength(MANY);
  await oc.expectNothingLostOrLeft(chat);
});

test("in a partial apply takes back that one alone, and spares what the user has edited since", async () => {
  const { control, chat } = await race(oc, [writes("one", "more"), writes("two", "edited", "other")]);
  await control("apply", { attempt: 1, files: ["one.txt"] });
  const held = traps.hang("git *update refs/boomerang/*/applied *");
  control("apply", { attempt: 2, files: ["two.txt", "edited.txt"] }).catch(() => {});
  await held;
  await oc.host.kill();
  expect(oc.listNewFiles()).toEqual(["edited.txt", "one.txt", "two.txt"]);
  sandbox.write({ "edited.txt": "by hand\n" });
  await oc.restart();
  await oc.toast(/rolled back, except files edited since: edited\.txt/);
  expect([oc.listNewFiles(), sandbox.read("edited.txt")]).toEqual([["edited.txt", "one.txt"], "by hand\n"]);
  expect(field(await control("list"), "applied")).toBe("attempt 1 (one.txt)");
  expect(await control("apply", { attempt: 2, files: ["two.txt"] })).toStartWith("Applied");
  await control("undo");
  await control("undo");
  expect(oc.listNewFiles()).toEqual(["edited.txt"]);
  await oc.expectNothingLostOrLeft(chat);
});

test("in an undo leaves the attempt applied, and the undo works afterwards", async () => {
  const { control, chat } = await race(oc, [writes("one"), ["Nothing."]]);
  await control("apply", { attempt: 1 });
  const held = traps.hang("git *delete refs/boomerang/*/applied*");
  control("undo").catch(() => {});
  await held;
  expect(oc.listNewFiles()).toEqual([]);
  await oc.restart();
  await waitUntil(() => sandbox.read("one.txt"));
  expect(field(await control("list"), "applied")).toBe("attempt 1");
  expect(await control("undo")).toStartWith("Undid");
  expect(oc.listNewFiles()).toEqual([]);
  await oc.expectNothingLostOrLeft(chat);
});
