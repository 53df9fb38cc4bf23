// A permission ask and a question as menus. Each resolves to nothing if the user puts it off.
import type { PermissionRequest, QuestionInfo } from "@opencode-ai/sdk/v2/client";
import { type Line, line, muted, paragraph, sections, span, stack, strong, type Tone } from "../lines.ts";
import { type Item, type Menu, showMenu, toChoice } from "../menu.ts";
import { signal } from "../reactive.ts";
import type { Ui } from "../state.ts";

type Reply = "once" | "always" | "reject";

const DIFF_LINES = 2000;
const SIGN_TONES: Record<string, Tone> = { "+": "success", "-": "error" };

function choose<Value>(ui: Ui, build: (pick: (value: Value) => void) => Menu): Promise<Value | undefined> {
  const { promise, resolve } = Promise.withResolvers<Value | undefined>();
  // A menu closes just before its action runs.
  showMenu(ui, { ...build(resolve), onClose: () => queueMicrotask(() => resolve(undefined)) });
  return promise;
}

const toOption = (label: string, run: () => void, detail = ""): Item =>
  toChoice(line(label, muted(`  ${detail}`)), "choose", run);

function drawDetails({ permission, patterns, metadata: { command, diff } }: PermissionRequest, width: number): Line[] {
  const changes = typeof diff === "string" ? diff.slice(diff.indexOf("\n@@") + 1).split("\n") : [];
  return stack(
    line("It needs the ", strong(permission), " permission for:"),
    paragraph(typeof command === "string" ? command : patterns.join("\n"), width, "accent"),
    changes.slice(0, DIFF_LINES).flatMap((text) => paragraph(text, width, SIGN_TONES[text.charAt(0)] ?? "muted")),
    changes.length > DIFF_LINES && span(`and ${changes.length - DIFF_LINES} more lines`, "warning"),
  );
}

export function askPermission(ui: Ui, asker: string, request: PermissionRequest): Promise<Reply | undefined> {
  const reach = `${request.always.join(", ")}, in every chat until OpenCode restarts`;
  return choose<Reply>(ui, (pick) => ({
    title: `Permission: ${asker}`,
    body: (width) => drawDetails(request, width),
    items: () => [
      toOption("Allow once", () => pick("once")),
      ...(request.always.length > 0 ? [toOption("Allow always", () => pick("always"), reach)] : []),
      toOption("Reject", () => pick("reject")),
    ],
  }));
}

/** The chosen labels, or the user's own words. */
export async function askQuestion(ui: Ui, asker: string, info: QuestionInfo): Promise<string[] | "reject" | undefined> {
  const { question, options, multiple, custom } = info;
  const ticked = signal<string[]>([]);
  const toggle = (label: string): void =>
    ticked.set(ticked().includes(label) ? ticked().filter((other) => other !== label) : [...ticked(), label]);
  const answer = await choose<string[] | "reject" | "type">(ui, (pick) => ({
    title: `Question: ${asker}`,
    body: (width) => sections(paragraph(question, width), multiple && muted("Choose any number.")),
    items: () => [
      ...options.map(({ label, description }): Item => {
        if (!multiple) return toOption(label, () => pick([label]), description);
        const lines = line(ticked().includes(label) ? "[x] " : "[ ] ", label, muted(`  ${description}`));
        const send = { label: "send", run: () => pick(ticked().length > 0 ? ticked() : [label]) };
        return { lines, actions: { space: { label: "tick", stays: true, run: () => toggle(label) }, return: send } };
      }),
      ...(custom === false ? [] : [toOption("Type an answer", () => pick("type"))]),
      toOption("Decline to answer", () => pick("reject")),
    ],
  }));
  if (answer !== "type") return answer;
  const text = (await ui.terminal.askText({ title: "Your answer" }))?.trim();
  return text ? [...ticked(), text] : undefined;
}
