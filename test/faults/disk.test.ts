// host: any
// Full disks. OpenCode runs with small ones in place of our data folder, our store and one folder of the tree.
import { beforeEach, describe, expect, test } from "bun:test";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { gate } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { race } from "../support/races.ts";
import { findRace, LACKS_BWRAP, useHarness } from "./harness.ts";

const DISK_BYTES = 32 * 2 ** 20;

describe.skipIf(LACKS_BWRAP)("a full disk", () => {
  const files = { ".gitignore": "filler\n.keep\nreport.txt\n", "small/.keep": "" };
  const oc = useHarness({ files, snapshots: false }, () => {
    for (const disk of Object.values(disks)) mkdirSync(disk, { recursive: true });
    oc.confine(Object.values(disks).flatMap((folder) => ["--size", String(DISK_BYTES), "--tmpfs", folder]));
  });
  const { sandbox, writes } = oc;
  const disks = {
    data: sandbox.data,
    repository: sandbox.path(".git/boomerang"),
    tree: sandbox.path("small"),
  };

  function fill(disk: string): void {
    expect(() => {
      for (;;) appendFileSync(oc.inside(`${disk}/filler`), Buffer.alloc(2 ** 20));
    }).toThrow("ENOSPC");
  }

  function makeRoom(): void {
    for (const disk of Object.values(disks)) rmSync(oc.inside(`${disk}/filler`), { force: true });
  }

  beforeEach(makeRoom);

  test.each(["data", "repository", "data and repository"])(
    "for %s as an attempt is saved: it is named, and saved once there is room",
    async (which) => {
      const [chat, last] = [await oc.chat(), gate()];
      const name = which.replaceAll(" ", "-");
      // Its change is saved to the repository, and the ignored report to our data folder.
      // That must be larger than the few pages that a fork frees as it ends.
      const prompt = oc.script(...writes(name), oc.tools.bash("seq 100000 > report.txt"), last.step);
      const running = chat.call("fork_session", { prompt, isolate: true });
      await last.reached;
      for (const disk of which.split(" and ")) fill(disks[disk]);
      last.open();
      const [result, [{ directory }]] = await Promise.all([running, chat.children()]);
      expect(result).not.toContain("status: done");
      expect(result).toMatch(/of race race_\w+ could not be saved: the disk is full/);
      expect(result).toContain(`kept in ${directory}`);

      expect(await oc.expectNothingLostOrLeft(chat)).not.toContain("damaged");
      const { control } = await findRace(chat);
      expect(await control("list")).toContain("It is saved once the disk has room");
      makeRoom();
      const saved = await control("list");
      expect(field(saved, "changes")).toEndWith(`${name}.txt`);
      expect(field(saved, "status")).toBe("done");
      const kept = /kept in (\S+): report\.txt/.exec(saved)[1];
      expect(readFileSync(oc.inside(`${kept}/report.txt`), "utf8")).toEndWith("\n100000\n");
      expect(await control("apply")).toStartWith("Applied");
      expect(oc.listNewFiles()).toEqual([`${name}.txt`]);
      await oc.expectNothingLostOrLeft(chat);
    },
  );

  test("fails a write in the middle of an apply: nothing is changed, and it applies later", async () => {
    const work = oc.tools.bash(
      "echo a > a.txt; echo theirs >> tracked.txt; rm test.sh; mkdir -p small; echo z > small/z.txt",
    );
    const { control, chat } = await race(oc, [[work], ["Nothing."]]);
    fill(disks.tree);
    expect(await control("apply", { attempt: 1 })).toMatch(/apply failed \(ENOSPC.*the files are as they were/);
    expect(sandbox.git("status", "--porcelain")).toBe("MM tracked.txt\n?? draft.txt");
    expect(readdirSync(oc.inside(disks.tree))).toEqual(["filler"]);
    await oc.expectNothingLostOrLeft(chat);
    makeRoom();
    expect(await control("apply", { attempt: 1 })).toContain("4 files changed");
    expect(await control("undo")).toStartWith("Undid");
    await oc.expectNothingLostOrLeft(chat);
  });

  test("does not stop a discard", async () => {
    const { control, chat, id } = await race(oc, [writes("one"), ["Nothing."]]);
    fill(disks.data);
    fill(disks.repository);
    expect(await control("discard")).toStartWith(`Discarded ${id}`);
    expect(await oc.expectNothingLostOrLeft(chat)).not.toContain(id);
  });
});
