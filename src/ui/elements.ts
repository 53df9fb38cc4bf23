// The host compiles no JSX in an installed package, so elements are made by hand.
import { StyledText, TextAttributes } from "opentui:runtime-module:%40opentui%2Fcore";
import { createElement, type Element, insert, setProp } from "opentui:runtime-module:%40opentui%2Fsolid";
import { createMemo, createRenderEffect } from "opentui:runtime-module:solid-js";
import { fit, type Line, pad } from "./lines.ts";
import type { Palette, Terminal } from "./terminal.ts";

export { type Element, useTerminalDimensions } from "opentui:runtime-module:%40opentui%2Fsolid";

/** One given as a function is drawn again when what it reads changes. */
export type Child = Element | (() => Element | Element[] | undefined);

export function create(tag: "box" | "text" | "diff", properties: Record<string, unknown>): Element {
  const element = createElement(tag);
  for (const [name, value] of Object.entries({ flexShrink: 0, ...properties })) setProp(element, name, value);
  return element;
}

/** A column. */
export function box(properties: Record<string, unknown>, ...children: Child[]): Element {
  const element = create("box", { flexDirection: "column", ...properties });
  for (const child of children) insert(element, child, null);
  return element;
}

function paint(row: Line, width: number, palette: Palette): object[] {
  const bg = row.highlighted ? palette.highlight : undefined;
  return pad(fit(row, width), bg ? width : 0).spans.map(({ text, tone, bold }) => {
    return { __isChunk: true, text, fg: palette[tone], bg, attributes: bold ? TextAttributes.BOLD : 0 };
  });
}

/** Lines that follow what `draw` reads. With none, it takes no room. */
export function textBlock(terminal: Terminal, width: () => number, draw: (width: number) => Line[]): Element {
  const rows = createMemo(() => draw(width()));
  const onMouseUp = ({ y }: { y: number }): void => rows()[y - element.y]?.onClick?.();
  const element = create("text", { wrapMode: "none", onMouseUp });
  createRenderEffect(() => {
    const palette = terminal.palette();
    const chunks = rows().flatMap((row) => [{ __isChunk: true, text: "\n" }, ...paint(row, width(), palette)]);
    setProp(element, "visible", rows().length > 0);
    setProp(element, "height", Math.max(1, rows().length));
    element.content = new StyledText(chunks.slice(1));
  });
  return element;
}
