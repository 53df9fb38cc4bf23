import { expect } from "bun:test";
import { call, gate, STALL } from "../../support/model.ts";
import { scoring } from "../../support/races.ts";
import type { Flow } from "../../support/tui.ts";

export const QUERY = "const table = users;\nconst rows = scan(table);\nexport default rows;\n";
export const CHECK = "if grep -q BROKEN query.ts; then echo 'expected 4 rows, got 3'; exit 1; fi\n";

export function testReview(flow: Flow) {
  flow("a race starts from the palette, and its review opens when it ends", async (tui) => {
    const { oc } = tui;
    const { bash, delegate } = oc.tools;
    await tui.resize(200, 40);
    oc.model.judge = scoring({ byEmail: 9, memoize: 5 });
    const guarded = oc.script(bash("echo guarded; sed -i s/scan/byEmail/ query.ts"));
    const approaches = [
      oc.script(bash("sed -i s/scan/memoize/ query.ts; seq -f 'row %g' 20000 > rows.txt"), "Cached it."),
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
    expect(oc.sandbox.read("query.ts")).toBe(QUERY);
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
    await tui.press("Left", "c");
    await tui.see("Compare attempt 1 with");
    await tui.press("Enter");
    await tui.see("Attempt 1 (+) against attempt 2", "- const rows = byEmail", "+ const rows = memoize");
    await tui.escape("↑↓ scroll");
    const { sandbox } = tui.oc;
    const apply = async () => {
      await tui.press("a");
      await tui.see("Apply attempt 2 to your files?");
      await tui.press("Enter");
    };
    await tui.press("Up", "a");
    await tui.see("Apply attempt 2 to your files?");
    await tui.escape("n cancel");
    expect(sandbox.read("query.ts")).toBe(QUERY);

    sandbox.write({ "query.ts": QUERY.replace("scan", "mine") });
    await apply();
    await tui.see(/conflict.*query\.ts/is);
    expect(sandbox.read("query.ts")).toContain("mine");
    sandbox.write({ "query.ts": QUERY });

    await apply();
    await tui.see("Applied attempt 2", "✓ applied", "u undo #2");
    expect(sandbox.read("query.ts")).toContain("byEmail");
    await tui.press("u");
    await tui.see("Undid attempt 2");
    expect(sandbox.read("query.ts")).toBe(QUERY);

    await apply();
    await tui.see("Applied attempt 2");
    await tui.escape("esc back");
    await tui.command("forks");
    await tui.see("Ratings: beta/main 1216 · alpha/main 1184", "#2 applied");
    await tui.press("Enter");
    await tui.see("Confidence", "d discard");
    await tui.press("d");
    await tui.see("Discard every attempt?", "› cancel");
    await tui.press("Down", "Enter");
    await tui.see("Discarded race_");
    expect(tui.oc.sandbox.git("for-each-ref", "refs/boomerang")).toBe("");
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

  flow("the review does not open over a message that is being typed", async (tui) => {
    const { oc } = tui;
    const end = gate("Rehearsed.");
    const prompt = `Rehearse ${oc.script(oc.tools.bash("echo new > new.txt"), end.step)}`;
    await tui.callTool("fork_session", { prompt, isolate: true });
    await end.reached;
    await tui.type("half a thought");
    end.open();
    await tui.see("Ready to review: /forks", "half a thought");
    await tui.clearPrompt("half a thought");
  });
}
