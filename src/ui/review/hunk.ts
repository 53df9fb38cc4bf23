// The host's own diff renderer, in the colours of the user's theme.
import { pathToFiletype, SyntaxStyle } from "opentui:runtime-module:%40opentui%2Fcore";
import { createMemo, onCleanup } from "opentui:runtime-module:solid-js";
import { create, type Element } from "../elements.ts";
import type { SyntaxColour, Terminal } from "../terminal.ts";
import type { DiffView } from "./patch-window.ts";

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

export function createHunkRenderer({
  palette,
  renderer,
}: Terminal): (patch: string, view: DiffView, path: string) => Element {
  const style = createMemo(() => {
    const { text, syntax } = palette();
    const colours = Object.entries(SCOPES).flatMap(([colour, scopes]) =>
      scopes.map((scope) => [scope, { fg: syntax(colour as SyntaxColour) }]),
    );
    const created = SyntaxStyle.fromStyles(
      { default: { fg: text }, ...Object.fromEntries(colours) },
      renderer.nativeScene,
    );
    // It holds native memory, which the diffs on screen use until the renderer has taken them down.
    onCleanup(() => void renderer.idle().then(() => created.destroy()));
    return created;
  });
  return (patch, view, path) =>
    create("diff", {
      view,
      showLineNumbers: true,
      wrapMode: "char",
      width: "100%",
      fg: palette().text,
      lineNumberFg: palette().muted,
      addedBg: palette().addedBackground,
      addedLineNumberBg: palette().addedBackground,
      removedBg: palette().removedBackground,
      removedLineNumberBg: palette().removedBackground,
      addedSignColor: palette().success,
      removedSignColor: palette().error,
      syntaxStyle: style(),
      filetype: pathToFiletype(path),
      // It would hide Markdown's marks, which are under review too.
      conceal: false,
      // Last, since each change after it would parse it again.
      diff: patch,
    });
}
