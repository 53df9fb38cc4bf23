import { expect } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { call, gate, STALL } from "../../support/model.ts";
import { waitUntil } from "../../support/multiplexers.ts";
import { scoring } from "../../support/races.ts";
import { type Flow, no, type Tui } from "../../support/tui.ts";

export const QUERY = "const table = users;\nconst rows = scan(table);\nexport default rows;\n";
/** It waits while the file `hold` is in the home folder. */
export const CHECK = `echo 'starting the suite'
while [ -e "$HOME/hold" ]; do sleep 0.1; done
grep -q 'export default' query.ts || exit 1
if grep -q BROKEN query.ts; then echo 'FAIL: expected 4 rows, got 3'; exit 1; fi
`;

const edit = (word: string) => `sed -i s/scan/${word}/ query.ts`;

/** Runs one shell command in each attempt, and waits for the review. */
async function review(tui: Tui, prompt: string, commands: string[]) {
  const { oc } = tui;
  oc.model.judge = scoring({ byEmail: 9, memoize: 5 });
  const approaches = commands.map((command) => oc.script(oc.tools.bash(command)));
  await tui.callTool("fork_race", { prompt, approaches });
  await tui.see(`Race  ${prompt}`, "esc back", "file 1 of");
}

/** Presses a key, waits for its dialog, and answers that. */
export async function confirm(tui: Tui, key: string, sights: (string | RegExp)[], answer = "Enter") {
  await tui.press(key);
  await tui.see(...sights);
  await tui.press(answer);
}

export function testReview(flow: Flow) {
  flow("a race from the palette: its review shows the evidence and the diffs, and the pick is rated", async (tui) => {
    const { oc } = tui;
    const { bash, delegate } = oc.tools;
    await tui.resize(200, 40);
    oc.model.judge = scoring({ byEmail: 9, memoize: 5 });
    const guarded = oc.script(bash(`echo guarded; ${edit("byEmail")}`));
    const approaches = [
      oc.script(bash(`${edit("memoize")}; seq -f 'row %g' 20000 > rows.txt`), "Cached it."),
      oc.script(delegate("helper", guarded), "Added an \x1b[2Jindex."),
      oc.script(bash("echo BROKEN >> query.ts"), "Tried."),
    ];
    await tui.palette("Start a race");
    await tui.see("The task, with any flags");
    const start = oc.script(call("fork_race", { prompt: "Make the query faster", approaches }));
    await tui.send(`--models alpha/main,beta/main faster ${start}`);
    // This ask comes from a subagent in an attempt's worktree.
    await tui.see("Allow once", "echo guarded", "Race: ");
    await tui.press("Enter");
    await tui.see(
      /› #2 +beta\/main +✓ tests pass +1 file, \+1 -1 +9\/10 .*\$0\.000/,
      /★ recommended .* query\.ts/,
      "judge: It has byEmail.",
      "Its summary: Added an index.",
      /#3 +alpha\/main +✗ tests fail/,
      /Confidence 0\.\d\d +judge's lead 0\.\d\d · tests 1\.00 · judge's agreement 1\.00/,
      /- const rows = scan.*\+ const rows = byEmail/,
    );
    // The colour changes right after a keyword.
    await waitUntil(
      () => tui.terminal.run("capture-pane", "-p", "-e"),
      (screen) => screen.includes("mexport\x1b["),
      45_000,
    );

    await tui.resize(80, 30);
    await tui.press("Up");
    await tui.see("› #3", "a regression", "expected 4 rows, got 3");
    await tui.press("Up", "Enter", "v");
    await tui.see("Attempt 1 (+) against the base", /- const rows = scan.*\n.*\+ const rows = memoize/);
    await tui.press("Right");
    await tui.see("rows.txt added +20000", "+ row 1");
    await tui.press("NPage");
    await tui.see("+ row 30");
    await tui.press("End");
    await tui.see(/20000 \+ row 20000/);
    await tui.press("Left");
    await confirm(tui, "c", ["Compare attempt 1 with"]);
    await tui.see("Attempt 1 (+) against attempt 2", "- const rows = byEmail", "+ const rows = memoize");
    await tui.escape("↑↓ scroll");

    await tui.press("Up", "a");
    await tui.see("Apply attempt 2 to your files?");
    await tui.escape("n cancel");
    expect(oc.sandbox.read("query.ts")).toBe(QUERY);
    await confirm(tui, "a", ["Apply attempt 2 to your files?"]);
    await tui.see("Applied attempt 2", "✓ applied");
    await tui.escape("esc back");
    await tui.command("forks");
    await tui.see("Ratings: beta/main 1216 · alpha/main 1184", "#2 applied", "#3 [script", "Disk: ", no("Judge"));
    await confirm(tui, "d", ["Discard every attempt?", "› cancel"], "Down");
    await tui.press("Enter");
    await tui.see("Discarded race_");
  });

  flow("ticked files mix two attempts, undo takes back the latest first, and another attempt swaps", async (tui) => {
    const { sandbox } = tui.oc;
    const files = () => [sandbox.read("a.txt"), /byEmail|memoize|scan/.exec(sandbox.read("query.ts"))[0]];
    await review(tui, "Mix them", [`echo one > a.txt; ${edit("byEmail")}`, `echo two > a.txt; ${edit("memoize")}`]);
    await tui.see("› #1", "[x] a.txt");
    await tui.press("Space");
    await tui.see("[ ] a.txt", "1 ticked");
    await confirm(tui, "a", ["1 ticked file: query.ts", "not on this choice"]);
    await tui.see("✓ 1 file applied");
    await tui.press("Down");
    await confirm(tui, "a", ["Add: keeps attempt 1 (query.ts)", "s swap"]);
    await tui.see("u undo #2");
    expect(files()).toEqual(["two\n", "byEmail"]);
    await tui.press("u");
    await tui.see("Undid attempt 2", "u undo #1");
    expect(files()).toEqual([undefined, "byEmail"]);
    await confirm(tui, "a", ["s swap"], "s");
    await tui.see("Applied attempt 2", "✓ applied");
    expect(files()).toEqual(["two\n", "memoize"]);
    await tui.press("Up");
    await confirm(tui, "a", ["Swap what is applied for attempt 1?"]);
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
      await tui.see("Isolated fork  Index", "[x] query.ts");
      sandbox.write({ "query.ts": QUERY.replace("scan", "mine") });
      sandbox.git("commit", "-qam", "Mine");
      await confirm(tui, "a", ["Apply attempt 1 to your files?"]);
      await tui.see("It conflicts with your files", "<<<<<<<", "mine(table)", "byEmail(table)", "r refine");
      await tui.press("r");
      await tui.see("Refine attempt 1");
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
    await confirm(tui, "a", ["Careful: it took away uncommitted work"]);
    await tui.see("✓ applied");
    expect(oc.sandbox.read("draft.txt")).toBe("mine alone\n");
    await tui.press("u");
    await tui.see("Undid attempt 1");
    await tui.press("Right");
    await tui.see("[ ] draft.txt ! takes away");
    await tui.press("Space");
    await confirm(tui, "a", ["This takes away your uncommitted work in draft.txt.", "y apply"], "y");
    await tui.see("✓ 2 files applied");
    expect(oc.sandbox.read("draft.txt")).toBeUndefined();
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
    await confirm(tui, "t", ["Command: sh check.sh"]);
    await tui.see(/testing [\d.]+s/, "starting the suite");
    await tui.escape("esc back");
    await tui.see(/testing [\d.]+s: starting the/);
    rmSync(hold);
    await tui.see("✗ tests fail", "t check");
    await confirm(tui, "t", ["Command: sh check.sh"], "c");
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
}
