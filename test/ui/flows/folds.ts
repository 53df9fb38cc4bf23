import { expect } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { gate } from "../../support/model.ts";
import { type Flow, no } from "../../support/tui.ts";

export function testFolds(flow: Flow) {
  flow("a bare /fold lists the turns with their sizes, and a line says what is folded until /unfold", async (tui) => {
    const { oc } = tui;
    await tui.newChat();
    for (const name of ["first", "second"]) {
      await tui.send(`${name} try ${oc.script(oc.tools.bash("seq 2000"), `Tried the ${name}.`)}`);
      await tui.see(`Tried the ${name}.`);
    }
    await tui.command("fold");
    await tui.see(/› second try.* [\d,]+ tokens *\n +first try.* [\d,]+ tokens.*\n +hello/, "enter fold from here");
    await tui.press("Down", "Enter");
    await tui.see(/Folded 2 turns from "first try.* each request saves [\d,]+ tokens +\/unfold/);

    const end = gate("Worked.");
    await tui.send(`work ${oc.script(end.step)}`);
    await end.reached;
    await tui.command("unfold");
    await tui.see("Will unfold when the chat comes to rest");
    end.open();
    await tui.see("Worked.", no("each request saves"), no("Will unfold"));
  });

  flow.anyHost("/handoff --from lists another tool's chats by title and age, and opens the one picked", async (tui) => {
    const { home, workspace: cwd } = tui.oc.sandbox;
    const folder = path.join(home, ".claude/projects", cwd.replace(/[^a-z0-9]/gi, "-"));
    mkdirSync(folder, { recursive: true });
    for (const content of ["Mend the parser", "Tune the cache"]) {
      const sessionId = crypto.randomUUID();
      const line = { type: "user", uuid: "1", parentUuid: null, sessionId, cwd, message: { role: "user", content } };
      writeFileSync(path.join(folder, `${sessionId}.jsonl`), `${JSON.stringify(line)}\n`);
    }
    const mark = tui.oc.script("Carrying on.");
    await tui.newChat();
    await tui.send(`/handoff --from claude go on ${mark}`);
    await tui.see(/Mend the parser .*(ago|now)/, /Tune the cache .*(ago|now)/);
    if (!(await tui.screen()).includes("› Mend the parser")) await tui.press("Down");
    await tui.see("› Mend the parser");
    await tui.press("Enter");
    await tui.see("Carrying on.");
    expect((await tui.oc.model.reached(mark)).lastUser).toContain("Mend the parser");
  });
}
