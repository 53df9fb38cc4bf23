// A plain fork's change, with real files and git but no host.
import { expect, test } from "bun:test";
import { execSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { forksCommand } from "../../src/commands/forks.ts";
import { beginCall, endCall } from "../../src/fork/change/calls.ts";
import { followUpFork } from "../../src/fork/start/follow-up.ts";
import { startFork } from "../../src/fork/start/start.ts";
import { useFakeHost } from "../support/fake-host.ts";

const makeHost = useFakeHost();

async function start() {
  const fake = makeHost();
  const { app, host, chat } = fake;
  const byUser = (command: string) => execSync(command, { cwd: host.root });
  byUser("seq 20 | tee a b > c");
  const run = await startFork(app, { caller: fake.caller() }, { prompt: "Do it." });
  const turn = await fake.nextTurn();
  return {
    byUser,
    listFiles: () => readdirSync(host.root).sort(),
    async byFork(command: string) {
      const call = { sessionID: run.watch.id, callID: command, effect: "shell", writes: [], command, cwd: host.root };
      await beginCall(app, call);
      byUser(command);
      await endCall(app, call);
    },
    finish() {
      turn.answer();
      return run.finished;
    },
    forks: (text: string) => forksCommand(app, { sessionID: chat.id, text }),
    /** What a follow-up tells it, besides the words. */
    async followUp() {
      const next = await followUpFork(app, { caller: fake.caller() }, run.watch.fork, { prompt: "More." });
      const turn = await fake.nextTurn();
      turn.answer();
      await next.run.finished;
      return turn.messages[0].hidden.join("\n");
    },
  };
}

test("a file that the fork put back is not listed, though the user edited it in between", async () => {
  const { byFork, byUser, finish } = await start();
  await byFork("sed -i s/^2$/fork/ a b");
  byUser("echo mine | tee -a a >> b");
  await byFork("sed -i s/fork/2/ a");
  expect((await finish()).changes.paths).toEqual(["b"]);
});

test("a follow-up names the fork's files that were undone or edited since", async () => {
  const { byFork, byUser, finish, forks, followUp } = await start();
  await byFork("echo fork | tee -a a b c new");
  await finish();
  expect(await followUp()).not.toContain("Since you");
  await forks("undo a new");
  byUser("echo mine >> b");
  const told = await followUp();
  expect(told).toMatch(/taken back: a, new\./);
  expect(told).toMatch(/changed by someone else.*: b\./);
});

test("/forks takes a number for a file that the fork changed, and a dot for the folder", async () => {
  const { byFork, finish, forks, listFiles } = await start();
  await byFork("touch 404 new");
  await finish();
  await forks("undo 404");
  expect(listFiles()).toEqual(["a", "b", "c", "new"]);
  await forks("undo .");
  expect(listFiles()).toEqual(["a", "b", "c"]);
});

test.each([
  ["by its name", (folder: string) => `mv ${folder}/photo .`],
  ["by a glob", (folder: string) => `mv ${folder}/* .`],
])("an undo leaves the only copy of a file that was moved in from outside %s", async (_, move) => {
  const { byFork, byUser, finish, forks, listFiles } = await start();
  const outside = byUser("mktemp -d").toString().trim();
  byUser(`echo mine > ${outside}/photo`);
  await byFork(`${move(outside)} && rmdir ${outside}`);
  await byFork("touch new");
  expect((await finish()).changes).toMatchObject({ paths: ["new", "photo"], unkept: ["photo"] });
  await forks("undo");
  expect(listFiles()).toEqual(["a", "b", "c", "photo"]);
});

test("files that a loop renames and edits, or makes outside and moves in, are undone", async () => {
  const { byFork, byUser, finish, forks, listFiles } = await start();
  const outside = byUser("mktemp -d").toString().trim();
  await byFork('for f in a b; do mv "$f" "$f.ts"; echo "$f" >> "$f.ts"; done');
  await byFork(`echo x > ${outside}/made && mv ${outside}/made . && rmdir ${outside}`);
  await finish();
  await forks("undo");
  expect(listFiles()).toEqual(["a", "b", "c"]);
});
