import { expect } from "bun:test";
import { call } from "../../support/model.ts";
import { scoring } from "../../support/races.ts";
import { type Flow, no } from "../../support/tui.ts";
import { edit, QUERY } from "./project.ts";

export function testReview(flow: Flow) {
  flow.anyHost(
    "a race from the palette: its review shows the evidence and the diffs, and the pick is rated",
    async (tui) => {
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
      await tui.confirm("c", ["Compare attempt 1 with"]);
      await tui.see("Attempt 1 (+) against attempt 2", "- const rows = byEmail", "+ const rows = memoize");
      await tui.escape("↑↓ scroll");

      await tui.press("Up", "a");
      await tui.see("Apply attempt 2 to your files?");
      await tui.escape("n cancel");
      expect(oc.sandbox.read("query.ts")).toBe(QUERY);
      await tui.confirm("a", ["Apply attempt 2 to your files?"]);
      await tui.see("Applied attempt 2", "✓ applied");
      await tui.escape("esc back");
      await tui.command("forks");
      await tui.see("Ratings: beta/main 1216 · alpha/main 1184", "#2 applied", "#3 [script", "Disk: ", no("Judge"));
      await tui.confirm("d", ["Discard every attempt?", "› cancel"], "Down");
      await tui.press("Enter");
      await tui.see("Discarded race_");
    },
  );

  flow("another chat lists a race and reviews it by id, and its agent's ask names the files", async (tui) => {
    const { oc } = tui;
    const helper = oc.script(oc.tools.bash("echo guarded; echo new > earlier.txt"));
    const prompt = `Earlier work ${oc.script(oc.tools.delegate("helper", helper))}`;
    await tui.callTool("fork_session", { prompt, isolate: true });
    // This ask comes from a subagent in a worktree.
    await tui.see("Allow once", "echo guarded");
    await tui.press("Enter");
    await tui.see(/Isolated fork {2}Earlier work.*race_\w{10}/, "[x] earlier.txt");
    const [id] = /race_\w{10}/.exec(await tui.screen());
    await tui.escape("esc back");
    await tui.newChat();
    await tui.command("forks");
    await tui.see("Forks of this chat");
    await tui.press("Up");
    await tui.see(/isolated forks of other chats\s+› ◆ Isolated fork: Earlier work/);
    await tui.escape("enter review");
    await tui.send(`/forks review ${id}`);
    await tui.see("[x] earlier.txt");
    await tui.escape("esc back");
    await tui.callTool("fork_control", { action: "apply", id });
    await tui.see("Allow once", `△ apply the fork's change of ${id}: earlier.txt`);
    await tui.press("Enter");
    await tui.see("Back in the chat.", no("△ apply"));
    expect(oc.sandbox.read("earlier.txt")).toBe("new\n");
  });
}
