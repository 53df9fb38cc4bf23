import { expect, test } from "bun:test";
import fs from "node:fs";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { applyAttempt, readPatch, summarizeDiff, undoApply } from "../../src/workspace/index.ts";
import { makeFolder, makeRepo, openRepo, read, readTree, setEnv, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const FILES = "seq 20 > a.txt; seq 50 70 > old; printf 'a\\r\\n\\n$Id$\\n' > mixed; echo 1 > run";
const WORK =
  "sed -i 15s/.*/attempt/ a.txt; mv old é; printf 'b\\r\\n' | tee -a mixed new; chmod +x run; git add -A; git commit -qm work";

async function raceAndApply(repo) {
  const race = await startRace(repo);
  const { commit } = await race.run(WORK);
  sh(repo.root, "sed -i 2s/.*/user/ a.txt");
  const before = readTree(repo.root);
  const summary = await summarizeDiff(repo, race.base.commit, commit);
  const patch = await readPatch(repo, race.base.commit, commit, { maxBytes: 9999 });
  await applyAttempt(repo, race.id, 1, { stage: true });
  const files = readTree(repo.root);
  await undoApply(repo, race.id);
  expect(readTree(repo.root)).toEqual(before);
  return { summary, patch, files };
}

test("no git setting changes a result, and no program that one names is run", async () => {
  const expected = await raceAndApply(await makeRepo(FILES));
  const repo = await makeRepo(FILES);
  const tools =
    makeFolder(`printf '#!/bin/sh\\necho $0 >> %s/ran; exit 1\\n' $PWD > tool; chmod +x tool; echo run > order
    for hook in pre-commit post-checkout post-index-change reference-transaction; do cp tool $hook; done`);
  const tool = `${tools}/tool`;
  const config = `[core]\nautocrlf=true\nsafecrlf=true\nfileMode=false\nsymlinks=false\nignoreStat=true\nabbrev=20
    hooksPath=${tools}\nfsmonitor=${tool}\nbigFileThreshold=1\nsplitIndex=true\nuntrackedCache=true
    [diff]\nexternal=${tool}\nnoprefix=true\nrenames=false\ncontext=0\nsuppressBlankEmpty=true\norderFile=${tools}/order
    [diff "x"]\ntextconv=${tool}\nbinary=true\n[merge]\nrenames=false\ndefault=x\nrenormalize=true\n[merge "x"]\ndriver=${tool}
    [commit]\ngpgSign=true\n[gpg]\nprogram=${tool}\n[user]\nuseConfigOnly=true\n[color]\nui=always
    [i18n]\ncommitEncoding=UTF-16\n[status]\nshowUntrackedFiles=no\n`;
  fs.appendFileSync(`${repo.gitDirectory}/config`, config);
  fs.writeFileSync(`${repo.gitDirectory}/info/attributes`, "* text eol=crlf ident diff=x merge=x\n");
  fs.writeFileSync(`${tools}/global`, config);
  const saved = setEnv({ GIT_CONFIG_GLOBAL: `${tools}/global` });
  try {
    expect(await raceAndApply(repo)).toEqual(expected);
  } finally {
    setEnv(saved);
  }
  expect(fs.existsSync(`${tools}/ran`)).toBe(false);
});

test("GIT_* variables do not redirect anything", async () => {
  const [{ root }, other] = [await makeRepo(), await makeRepo("echo other > other")];
  const before = readTree(other.gitDirectory);
  const saved = setEnv({
    GIT_DIR: other.gitDirectory,
    GIT_WORK_TREE: other.root,
    GIT_INDEX_FILE: `${other.gitDirectory}/index`,
    GIT_OBJECT_DIRECTORY: `${other.gitDirectory}/objects`,
    GIT_AUTHOR_DATE: "nonsense",
  });
  try {
    const repo = await openRepo(root);
    const race = await startRace(repo);
    await race.run("echo x > a.txt");
    await applyAttempt(repo, race.id, 1, { stage: true });
  } finally {
    setEnv(saved);
  }
  expect(read(root, "a.txt")).toBe("x\n");
  expect(readTree(other.gitDirectory)).toEqual(before);
});

test("an LFS filter that is not installed leaves pointers, and is named", async () => {
  const repo = await makeRepo(
    "echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes; echo 'oid sha256:abc' > a.bin",
    "git config filter.lfs.process 'no-such-lfs filter-process'; git config filter.lfs.required true; touch a.bin",
  );
  const race = await startRace(repo);
  expect(race.base.warnings.map(describeWarning)).toEqual([expect.stringContaining("pointers")]);
  await race.run("git status; cp a.bin b.bin; git add b.bin");
  await applyAttempt(repo, race.id, 1);
  expect(read(repo.root, "b.bin")).toBe("oid sha256:abc\n");
});

test("a filter that drops content, as one for notebooks does, costs the user nothing", async () => {
  const repo = await makeRepo(
    "git config filter.strip.clean 'grep -v output'; echo 'n filter=strip' > .gitattributes; echo output > n; seq 9 >> n",
  );
  const race = await startRace(repo);
  await race.run("echo 10 >> n");
  await applyAttempt(repo, race.id, 1);
  expect(read(repo.root, "n")).toMatch(/^output\n.*\n10\n$/s);
});
