// The host lends the terminal half its own Solid and OpenTUI. From an installed package they resolve by these ids
// alone. Only what is used is declared, and only what both hosts' versions have.

declare module "opentui:runtime-module:solid-js" {
  export function createSignal<Value>(value: Value): [() => Value, (value: Value) => void];
  export function createMemo<Value>(compute: () => Value): () => Value;
  export function createEffect(run: () => void): void;
  export function createRenderEffect(run: () => void): void;
  export function createRoot<Value>(run: (dispose: () => void) => Value): Value;
  export function getOwner(): object;
  export function runWithOwner<Value>(owner: object, run: () => Value): Value;
  export function onCleanup(run: () => void): void;
  export function untrack<Value>(read: () => Value): Value;
}

declare module "opentui:runtime-module:%40opentui%2Fsolid" {
  export interface Element {
    readonly y: number;
    content: unknown;
  }
  export function createElement(tag: "box" | "text" | "diff"): Element;
  export function setProp(element: Element, name: string, value: unknown): void;
  export function insert(parent: Element, children: unknown, marker?: null): void;
  export function useTerminalDimensions(): () => { width: number; height: number };
}

declare module "opentui:runtime-module:%40opentui%2Fcore" {
  export class StyledText {
    constructor(chunks: object[]);
  }
  export class SyntaxStyle {
    /** 2.x needs the `owner`, which 1.x does not have. */
    static fromStyles(styles: Record<string, { fg: object }>, owner?: object): SyntaxStyle;
    destroy(): void;
  }
  export function pathToFiletype(path: string): string | undefined;
  export const TextAttributes: { BOLD: number };
}
