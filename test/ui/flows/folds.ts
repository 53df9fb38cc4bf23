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
}
