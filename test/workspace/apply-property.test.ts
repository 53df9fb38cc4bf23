import { expect, test } from "bun:test";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { applyAttempt, Conflict, readChange, readRace, undoApply } from "../../src/workspace/index.ts";
import { makeRepo, readTree, startRace, useSandbox } from "./fixture.ts";

useSandbox();

// Few names, so that files, folders and links keep taking each other's place.
const name = fc.constantFrom("a", "b c", "é", "x.log");
const edits = fc.array(
  fc.record({
    parts: fc.array(name, { minLength: 1, maxLength: 3 }),
    kind: fc.constantFrom("file", "file", "executable", "link", "remove"),
    bytes: fc.oneof(fc.uint8Array({ maxLength: 20 }), fc.constantFrom("1\n2\n", "1\r\n2\r\n", "")),
  }),
  { minLength: 1, maxLength: 6 },
);
const options = { seed: 4, endOnFailure: true, numRuns: Number(process.env.PROPERTY_RUNS ?? 10) };

function perform(root, list) {
  for (const { parts, kind, bytes } of list) {
    let file = root;
    for (const part of parts) {
      if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory()) {
        fs.rmSync(file, { force: true });
        fs.mkdirSync(file);
      }
      file = path.join(file, part);
    }
    fs.rmSync(file, { recursive: true, force: true });
    if (kind === "link") fs.symlinkSync("a", file);
    else if (kind !== "remove") fs.writeFileSync(file, bytes, { mode: kind === "file" ? 0o666 : 0o777 });
  }
}

const filesOf = (tree) => Object.fromEntries(Object.entries(tree).filter(([, value]) => value !== "empty"));

test("on an unchanged tree, apply gives the attempt's files and undo the user's", async () => {
  const property = fc.asyncProperty(edits, edits, async (start, work) => {
    const repo = await makeRepo("echo '* text=auto' > .gitattributes");
    perform(repo.root, start);
    const before = readTree(repo.root);
    const race = await startRace(repo);
    const { files } = await race.run((root) => perform(root, work));
    const { takesAway } = await readChange(repo, await readRace(repo, race.id), 1);
    const { paths } = await applyAttempt(repo, race.id, 1, takesAway.length > 0 ? { files: [".", ...takesAway] } : {});
    expect(filesOf(readTree(repo.root))).toEqual(filesOf(files));
    if (paths.length > 0) await undoApply(repo, race.id);
    expect(filesOf(readTree(repo.root))).toEqual(filesOf(before));
  });
  await fc.assert(property, options);
});

test("with edits and ignored files in the way, apply changes nothing or is undone exactly", async () => {
  const property = fc.asyncProperty(edits, edits, edits, async (start, work, meanwhile) => {
    const repo = await makeRepo("echo '*.log' > .gitignore");
    perform(repo.root, start);
    const race = await startRace(repo);
    await race.run((root) => perform(root, work));
    perform(repo.root, meanwhile);
    const before = filesOf(readTree(repo.root));
    const result = await applyAttempt(repo, race.id, 1).catch((error) => expect(error).toBeInstanceOf(Conflict));
    const after = readTree(repo.root);
    for (const file of Object.keys(before).filter((file) => file.includes(".log")))
      expect(after[file]).toBe(before[file]);
    if (result?.paths.length) await undoApply(repo, race.id);
    expect(filesOf(readTree(repo.root))).toEqual(before);
  });
  await fc.assert(property, options);
});
