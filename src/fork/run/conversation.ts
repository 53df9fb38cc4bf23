import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { Turn } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import type { HostEvent, ModelRef, Outcome } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { formatDuration, oneLine } from "../../util/text.ts";
import { chooseFallback, describeSpentChain, reasonToMoveOn } from "./fallback.ts";
import type { Watch } from "./watch.ts";

const say = loadPhrases(forkText);
const MOST_CUT_STEPS = 4;
const NOT_SENT: Outcome = { kind: "unanswered", failure: "aborted", cause: "", text: "" };

type Steering = Pick<Turn, "text" | "hidden" | "reads" | "attachments">;

/** The messages of one run: its task, any steering, and the task again for each model that takes over. */
export class Conversation {
  isOver = false;
  /** Set while no turn may begin: in the queue, and between two models. It ends whether or not the run goes on. */
  pause?: PromiseWithResolvers<void> = Promise.withResolvers();
  private readonly held: Steering[] = [];
  private readonly turns: Promise<Outcome>[] = [];
  private readonly cutSteps = new Set<string>();
  private unannounced = 0;
  /** Why the current model is not worth waiting for. */
  private abandonedModel?: string;

  constructor(private readonly watch: Watch) {}

  /** Adds a message to the turn in progress, or the one to come. False once it is too late. */
  steer(message: Steering): boolean {
    if (this.isOver || this.watch.halted) return false;
    if (this.pause) this.held.push(message);
    else this.send(message);
    return true;
  }

  /** Whether a message that is about to be stored is one that this run sent. */
  claim(): boolean {
    if (this.unannounced === 0) return false;
    this.unannounced--;
    return true;
  }

  /** Takes in a message of the user's that is about to be stored. False unless a turn can take it. */
  join(model: ModelRef): boolean {
    if (this.isOver || this.pause || this.watch.halted) return false;
    this.turns.push(this.watch.app.host.follow(this.watch.id));
    this.watch.fork.record.model = model;
    return true;
  }

  /** With no `task`, it follows the message that the user is sending. */
  async hold(task?: Turn): Promise<Outcome> {
    const { watch } = this;
    let outcome = NOT_SENT;
    for (let turn: Steering | undefined = task; !watch.halted; ) {
      if (turn) this.send(turn);
      else this.turns.push(watch.app.host.follow(watch.id));
      for (const message of this.held.splice(0)) this.send(message);
      this.resume();
      // The list grows while it is waited for.
      for (const pending of this.turns) outcome = await pending;
      this.turns.length = 0;
      const cause = this.findReasonToSwitch(outcome);
      if (!cause) break;
      this.pause = Promise.withResolvers();
      const spent = await this.switchModel(cause);
      if (spent) {
        outcome = { kind: "unanswered", failure: "provider", cause: spent, text: outcome.text };
        break;
      }
      turn = { hidden: [say("carry-on")], text: task?.text ?? say("carry-on-chat") };
    }
    this.end();
    return outcome;
  }

  end(): void {
    this.isOver = true;
    this.resume();
    for (const { text } of this.held.splice(0)) this.watch.notes.push({ code: "not-sent", text });
  }

  /** Looks for signs that the provider is failing. */
  handle(event: HostEvent): void {
    const { watch } = this;
    if (event.type === "usage" && event.final) this.cutSteps.clear();
    if (event.type === "activity" && event.activity.kind === "tool") this.cutSteps.clear();
    // The host would ask again for ever, and such steps report no cost for a budget to catch.
    if (event.type === "cut-short" && this.cutSteps.add(event.stepID).size >= MOST_CUT_STEPS && !this.abandonedModel) {
      this.cutSteps.clear();
      const cause = `the provider cut its answer short ${MOST_CUT_STEPS} times in a row`;
      if (watch.app.options.fallback.length === 0) watch.stop({ status: "failed", cause });
      else this.abandonModel(cause);
    }
    if (event.type !== "retry") return;
    watch.firstAnswer.resolve(false);
    watch.note(`retry ${event.attempt} in ${formatDuration(event.waitMs)}: ${event.cause}`);
    // A late event about a model that is already left behind must not cost another step along the chain.
    const isCurrent = modelName(event.model) === modelName(watch.fork.record.model) && !this.abandonedModel;
    if (isCurrent && watch.app.options.fallback.length > 0) this.abandonModel(reasonToMoveOn(event));
  }

  private abandonModel(cause: string | undefined): void {
    this.abandonedModel = cause;
    if (cause) void this.watch.interrupt();
  }

  private resume(): void {
    this.pause?.resolve();
    this.pause = undefined;
  }

  private send(message: Steering): void {
    const { app, id, fork } = this.watch;
    this.unannounced++;
    this.turns.push(app.host.run(id, { ...message, agent: fork.record.agent, model: fork.record.model }));
  }

  private findReasonToSwitch(outcome: Outcome): string | undefined {
    const { halted, app } = this.watch;
    if (outcome.kind === "answered" || halted || app.options.fallback.length === 0) return undefined;
    return this.abandonedModel ?? (outcome.failure === "provider" ? outcome.cause : undefined);
  }

  /** Returns the cause of failure, if no model is left. */
  private async switchModel(cause: string): Promise<string | undefined> {
    const { watch } = this;
    const { record } = watch.fork;
    const failed = modelName(record.model);
    const { model, tried } = await chooseFallback(watch.app, record.tried, record.model, cause);
    record.tried = tried;
    if (!model) return describeSpentChain(tried);
    await watch.interrupt();
    record.model = model;
    this.abandonedModel = undefined;
    const note = { code: "fallback", from: failed, to: modelName(model), cause: oneLine(cause, 300) } as const;
    watch.notes.push(note);
    watch.note(`switched from ${note.from} to ${note.to}: ${note.cause}`);
    await watch.save({ model, tried });
    return undefined;
  }
}
