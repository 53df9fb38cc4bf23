import { expect } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { costing, gate, refuse, STALL } from "../../support/model.ts";
import { scoring } from "../../support/races.ts";
import { type Flow, no, type Tui } from "../../support/tui.ts";
import { edit, QUERY } from "./project.ts";

/** Runs one shell command in each attempt, and waits for the review. */
async function review(tui: Tui, prompt: string, commands: string[]) {
  const { oc } = tui;
  oc.model.judge = scoring({ byEmail: 9, memoize: 5 });
  const approaches = commands.map((command) => oc.script(oc.tools.bash(command)));
  await tui.callTool("fork_race", { prompt, approaches });
  await tui.see(`Race  ${prompt}`, "esc back", "file 1 of");
}

export function testRaces({ anyHost: flow }: Flow) {
  flow("ticked files mix two attempts, undo takes back the latest first, and another attempt swaps", async (tui) => {
    const { sandbox } = tui.oc;
    const files = () => [sandbox.read("a.txt"), /byEmail|memoize|scan/.exec(sandbox.read("query.ts"))[0]];
    await review(tui, "Mix them", [`echo one > a.txt; ${edit("byEmail")}`, `echo two > a.txt; ${edit("memoize")}`]);
    await tui.see("› #1", "[x] a.txt");
    await tui.press("Space");
    await tui.see("[ ] a.txt", "1 ticked");
    await tui.confirm("a", ["1 ticked file: query.ts", "not on this choice"]);
    await tui.see("✓ 1 file applied");
    await tui.press("Down");
    await tui.confirm("a", ["Add: keeps attempt 1 (query.ts)", "s swap"]);
    await tui.see("u undo #2");
    expect(files()).toEqual(["two\n", "byEmail"]);
    await tui.press("u");
    await tui.see("Undid attempt 2", "u undo #1");
    expect(files()).toEqual([undefined, "byEmail"]);
    await tui.confirm("a", ["s swap"], "s");
    await tui.see("Applied attempt 2", "✓ applied");
    expect(files()).toEqual(["two\n", "memoize"]);
    await tui.press("Up");
    await tui.confirm("a", ["Swap what is applied for attempt 1?"]);
    await tui.see("Applied attempt 1");
    expect(files()).toEqual(["one\n", "byEmail"]);
    await tui.escape("esc back");
  });

  flow(
    "a conflict shows its hunks and offers a refine, whose attempt is checked out and made a branch",
    async (tui) => {
      const { oc } = tui;
      const { sandbox } = oc;
      await tui.callTool("fork_session", {
        prompt: `Index ${oc.script(oc.tools.bash(edit("byEmail")))}`,
        isolate: true,
      });
      await tui.see("Isolated fork  Index", "[x] query.ts", no(/attempt|#1|\brace\b/i));
      sandbox.write({ "query.ts": QUERY.replace("scan", "mine") });
      sandbox.git("commit", "-qam", "Mine");
      await tui.confirm("a", ["Apply the fork's change to your files?"]);
      await tui.see("It conflicts with your files", "<<<<<<<", "mine(table)", "byEmail(table)", "r refine");
      await tui.press("r");
      await tui.see("Refine the fork's change");
      await tui.send(`keep both ${oc.script(oc.tools.write("query.ts", QUERY.replace("scan", "both")))}`);
      await tui.see(/› #2 .*✓ tests pass/, "r refine");
      await tui.press("x");
      await tui.see("is checked out", /folder:\s+\//, "c copy the path");
      await tui.escape("c copy the path");
      await tui.press("b");
      await tui.see("Make a branch from attempt 2");
      await tui.send("both-ways");
      await tui.see("branch: both-ways");
      expect(sandbox.git("show", "both-ways:query.ts")).toContain("both(table)");
      expect(sandbox.read("query.ts")).toContain("mine");
      await tui.escape("esc back");
    },
  );

  flow("a file that takes away uncommitted work starts unticked, and goes only by its own key", async (tui) => {
    const { oc } = tui;
    oc.sandbox.write({ "draft.txt": "mine alone\n" });
    const prompt = `Tidy ${oc.script(oc.tools.bash(`rm draft.txt; ${edit("byEmail")}`))}`;
    await tui.callTool("fork_session", { prompt, isolate: true });
    await tui.see("! it took away uncommitted work in draft.txt", "[x] query.ts");
    await tui.confirm("a", ["Careful: it took away uncommitted work"]);
    await tui.see("✓ applied");
    expect(oc.sandbox.read("draft.txt")).toBe("mine alone\n");
    await tui.press("u");
    await tui.see("Undid the fork's change");
    await tui.press("Right");
    await tui.see("[ ] draft.txt ! takes away");
    await tui.press("Space");
    await tui.confirm("a", ["This takes away your uncommitted work in draft.txt.", "y apply"], "y");
    await tui.see("✓ 2 files applied");
    expect(oc.sandbox.read("draft.txt")).toBeUndefined();
    await tui.escape("esc back");
  });

  flow("among many files, each that would lose uncommitted work is named before an apply", async (tui) => {
    const { oc } = tui;
    const drafts = Array.from({ length: 24 }, (_, index) => `d${index + 10}`);
    oc.sandbox.write({
      ...Object.fromEntries(drafts.map((name) => [name, "mine\n"])),
      "notes.md": "Mine, too.\nThe launch is on Tuesday.\n",
    });
    const steps = oc.script(oc.tools.bash("rm d??; printf 'The launch is on Tuesday.\\nTheirs.\\n' > notes.md"));
    await tui.callTool("fork_session", { prompt: `Sweep ${steps}`, isolate: true });
    await tui.see("[x] notes.md ! your uncommitted work in it is kept");
    await tui.press("Left");
    await tui.see("[ ] d33 ! takes away");
    await tui.press("Space");
    await tui.confirm("a", ["This takes away your uncommitted work in notes.md, d33.", "y apply"], "n");
    await tui.lose("y apply");
    await tui.escape("esc back");
  });

  flow("running tests show with a timer and their last line, and a check takes another command", async (tui) => {
    const { oc } = tui;
    const hold = path.join(oc.sandbox.home, "hold");
    using _ = { [Symbol.dispose]: () => rmSync(hold, { force: true }) };
    await tui.callTool("fork_session", {
      prompt: `Break ${oc.script(oc.tools.bash("echo BROKEN >> query.ts"))}`,
      isolate: true,
    });
    await tui.see("✗ tests fail", "FAIL: expected 4 rows", no("✓"));
    writeFileSync(hold, "");
    await tui.confirm("t", ["Command: sh check.sh"]);
    await tui.see(/testing [\d.]+s/, "starting the suite");
    await tui.escape("esc back");
    await tui.see(/testing [\d.]+s: starting the/);
    rmSync(hold);
    await tui.see("✗ tests fail", "t check");
    await tui.confirm("t", ["Command: sh check.sh"], "c");
    await tui.see("The test command");
    await tui.send("true");
    await tui.see("Command: true");
    await tui.press("Enter");
    await tui.see("! tests do not reach it", "t check", no("✓"));
    await tui.escape("esc back");
  });

  flow("an attempt is stopped from the review, and failed and empty ones are counted", async (tui) => {
    const { oc } = tui;
    const approaches = [oc.script(STALL), oc.script("Nothing to do.")];
    await tui.callTool("fork_race", { prompt: "Try two", approaches });
    await oc.model.reached(approaches[0]);
    await tui.palette("Forks: list");
    await tui.see("› ◆ Race: Try two");
    await tui.press("Enter");
    await tui.see(/› #1 .*● running/, "s stop it");
    await tui.press("s");
    await tui.see("2 attempts: 1 stopped, 1 with no changes", "it was stopped by the user");
    await tui.escape("esc back");
  });

  flow("reviews wait while a message is typed, are named, and one key reaches the next", async (tui) => {
    const { oc } = tui;
    const end = gate("Rehearsed.");
    const calls = ["First", "Second"].map((name) => {
      const prompt = `${name} ${oc.script(oc.tools.bash(`echo new > ${name}.txt`), end.step)}`;
      return { name: "fork_session", input: { prompt, isolate: true } };
    });
    await tui.send(`go ${oc.script({ calls }, "Back in the chat.")}`);
    await end.reached;
    await tui.type("half a thought");
    end.open();
    await tui.see("Ready to review: First", "Ready to review: Second", "Back in the chat.", "half a thought");
    await tui.clearPrompt("half a thought");
    await tui.palette("Review the next");
    await tui.see("n next: ");
    await tui.press("n");
    await tui.see("esc back", no("n next: "));
    await tui.escape("esc back");
    await tui.see("Back in the chat.", no("Ready to review"));
  });

  flow("a split shows the whole, then its parts, and one can be unticked", async (tui) => {
    const { oc } = tui;
    const write = (name: string) => `Write ${name} ${oc.script(oc.tools.bash(`echo new > ${name}.txt`))}`;
    const parts = [write("one"), write("two"), `Refused ${oc.script(refuse(400, "No."))}`];
    await tui.callTool("fork_session", { prompt: "Three files", parts });
    await tui.see("Split  Three files", /› whole +2 parts/, "[x] #1", "[x] #2", /#3 .*✗ failed/, "d discard");
    await tui.press("Down", "Space");
    await tui.see("[ ] #1", /whole +1 part /);
    await tui.press("Up");
    await tui.confirm("a", ["Apply the whole to your files?", "it leaves out part 1, part 3"]);
    await tui.see("Applied the whole", "u undo whole");
    expect([oc.sandbox.read("one.txt"), oc.sandbox.read("two.txt")]).toEqual([undefined, "new\n"]);
    await tui.escape("esc back");
  });

  flow("a follow-up is refused before it is typed, and a damaged race is named and discarded", async (tui) => {
    const { oc } = tui;
    const { sandbox } = oc;
    const steps = oc.script(oc.tools.bash("echo new > new.txt"), { text: "Spent it.", ...costing(100) });
    await tui.callTool("fork_session", { prompt: `Dear ${steps}`, isolate: true });
    await tui.see(/Isolated fork {2}Dear.*race_\w{10}/, "[x] new.txt", "f follow up");
    const [id] = /race_\w{10}/.exec(await tui.screen());
    await tui.press("f");
    await tui.see("of its budget", no("What next?"));
    await tui.escape("esc back");

    const inStore = (...args: string[]) => sandbox.git("--git-dir=.git/boomerang/races", ...args);
    sandbox.write({ torn: '{"version":' });
    inStore("update-ref", `refs/boomerang/${id}/record`, inStore("hash-object", "-w", "torn"));
    await tui.command("forks");
    await tui.see("Forks of this chat");
    await tui.press("Up");
    await tui.see(`› ! Damaged: ${id}`);
    await tui.confirm("d", ["› cancel"], "Down");
    await tui.press("Enter");
    await tui.see(`Discarded ${id}`);
    expect(inStore("for-each-ref", `refs/boomerang/${id}`)).toBe("");
  });
}
