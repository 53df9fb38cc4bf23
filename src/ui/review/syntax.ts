// Syntax colours for the host's diff renderer, from the user's theme.
import { pathToFiletype, SyntaxStyle } from "opentui:runtime-module:%40opentui%2Fcore";
import { createMemo, onCleanup } from "opentui:runtime-module:solid-js";
import type { SyntaxColour, Terminal } from "../terminal.ts";

/** Tree-sitter's names. One such as `keyword.return` falls back on its first word. */
const SCOPES: Record<SyntaxColour, string[]> = {
  comment: ["comment"],
  keyword: ["keyword", "tag", "markup.heading"],
  function: ["function", "constructor"],
  variable: ["variable", "property"],
  string: ["string", "character", "markup.raw"],
  number: ["number", "boolean", "constant"],
  type: ["type", "module", "attribute"],
  operator: ["operator"],
  punctuation: ["punctuation"],
};

export interface Syntax {
  syntaxStyle: SyntaxStyle;
  filetype?: string;
}

export function createSyntax(terminal: Terminal): (path: string) => Syntax {
  const style = createMemo(() => {
    const { text, syntax } = terminal.palette();
    const colours = Object.entries(SCOPES).flatMap(([colour, scopes]) =>
      scopes.map((scope) => [scope, { fg: syntax(colour as SyntaxColour) }]),
    );
    const styles = { default: { fg: text }, ...Object.fromEntries(colours) };
    const created = SyntaxStyle.fromStyles(styles, terminal.renderer.nativeScene);
    // It holds native memory, which the diffs on screen use until the renderer has taken them down.
    onCleanup(() => void terminal.renderer.idle().then(() => created.destroy()));
    return created;
  });
  return (path) => ({ syntaxStyle: style(), filetype: pathToFiletype(path) });
}
