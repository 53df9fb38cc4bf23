// The host compiles no JSX in an installed package, so elements are made by hand.
import { StyledText, TextAttributes } from "opentui:runtime-module:%40opentui%2Fcore";
import { createElement, type Element, insert, setProp } from "opentui:runtime-module:%40opentui%2Fsolid";
import { createMemo, createRenderEffect } from "opentui:runtime-module:solid-js";
import { fit, type Line, span, widthOf } from "./lines.ts";
import type { Syntax } from "./review/syntax.ts";
import type { Palette, Terminal } from "./terminal.ts";

export type { Element } from "opentui:runtime-module:%40opentui%2Fsolid";
export { useTerminalDimensions } from "opentui:runtime-module:%40opentui%2Fsolid";

type Child = Element | (() => Element | Element[] | undefined);

function create(tag: Parameters<typeof createElement>[0], properties: Record<string, unknown>): Element {
  const element = createElement(tag);
  for (const [name, value] of Object.entries(properties)) setProp(element, name, value);
  return element;
}

/** A column. A child given as a function is drawn again when what it reads changes. */
export function box(properties: Record<string, unknown>, ...children: Child[]): Element {
  const element = create("box", { flexDirection: "column", flexShrink: 0, ...properties });
  for (const child of children) insert(element, child, null);
  return element;
}

function paint(rows: Line[], width: number, palette: Palette): StyledText {
  return new StyledText(
    rows.flatMap((whole, index) => {
      const row = fit(whole, width);
      const bg = row.highlighted ? palette.highlight : undefined;
      const filler = span(" ".repeat(bg ? Math.max(0, width - widthOf(row)) : 0));
      const chunks = [...row.spans, filler].map(({ text, tone, bold }) => ({
        __isChunk: true as const,
        text,
        fg: palette[tone],
        bg,
        attributes: bold ? TextAttributes.BOLD : 0,
      }));
      return index === 0 ? chunks : [{ __isChunk: true as const, text: "\n" }, ...chunks];
    }),
  );
}

/** Lines that follow what `read` reads. With none, it takes no room. */
export function textBlock(terminal: Terminal, width: () => number, read: () => Line[]): Element {
  const rows = createMemo(read);
  const element = create("text", { wrapMode: "none", flexShrink: 0 });
  setProp(element, "onMouseUp", ({ y }: { y: number }) => rows()[y - element.y]?.onClick?.());
  createRenderEffect(() => {
    setProp(element, "visible", rows().length > 0);
    setProp(element, "height", Math.max(1, rows().length));
    element.content = paint(rows(), width(), terminal.palette());
  });
  return element;
}

/** The host's own diff renderer. */
export function diffBlock(palette: Palette, patch: string, view: "unified" | "split", syntax: Syntax): Element {
  return create("diff", {
    view,
    showLineNumbers: true,
    wrapMode: "char",
    width: "100%",
    flexShrink: 0,
    fg: palette.text,
    lineNumberFg: palette.muted,
    addedBg: palette.addedBackground,
    addedLineNumberBg: palette.addedBackground,
    removedBg: palette.removedBackground,
    removedLineNumberBg: palette.removedBackground,
    addedSignColor: palette.success,
    removedSignColor: palette.error,
    ...syntax,
    // It would hide Markdown's marks, which are under review too.
    conceal: false,
    // Last, since each change after it would parse it again.
    diff: patch,
  });
}
