// A scripted model: a server on loopback that plays back the steps a test gives it, in each provider's own format.
import { EventEmitter, once } from "node:events";
import { compatible } from "./providers/compatible.ts";
import { createStandIns } from "./providers/index.ts";
import type { Exchange, Reply, WireMessage } from "./providers/wire.ts";

export type { Reply };

export interface ModelRequest extends Pick<Exchange, "fault" | "cache" | "droppedThoughts"> {
  /** As "provider/model". */
  model: string;
  headers: Headers;
  /** As it was sent. Only the OpenAI-compatible providers have it in this form. */
  body: { messages: WireMessage[]; tools?: { function: { name: string } }[] } & Record<string, unknown>;
  /** Every message, as plain text. */
  all: string;
  system: string;
  lastUser: string;
  /** Tool results since the last user message. */
  results: string[];
  tools: string[];
  /** The script that it matched, and which of its steps. */
  script?: string;
  step: number;
}

export type Step = string | Reply | ((request: ModelRequest) => string | Reply | Promise<string | Reply>);

export const call = (name: string, input: unknown, more: Reply = {}): Reply => ({ calls: [{ name, input }], ...more });
export const refuse = (status: number, message: string, headers?: Record<string, string>): Reply => ({
  error: { status, message, headers },
});
export const STALL: Reply = { stall: true };
export const costing = (usd: number): Pick<Reply, "usage"> => ({ usage: { input: 0, output: usd * 500_000 } });

/** A step that waits until the test lets it go on. */
export function gate(then: Step = "Done.") {
  const reached = Promise.withResolvers<ModelRequest>();
  const opened = Promise.withResolvers<void>();
  const step: Step = async (request) => {
    reached.resolve(request);
    await opened.promise;
    return typeof then === "function" ? then(request) : then;
  };
  return { step, reached: reached.promise, open: () => opened.resolve() };
}

export const textOf = ({ content }: WireMessage): string =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? `[${part.type}]`).join("\n");

const MARK = /\[script \d+\]/g;

function stream(reply: Reply, [opening, ...rest]: string[], signal: AbortSignal): Response {
  const headers = { "content-type": "text/event-stream" };
  if (!reply.stall) return new Response(reply.cut ? opening : opening + rest.join(""), { headers });
  const body = new ReadableStream({
    async start(controller) {
      controller.enqueue(opening);
      await once(signal, "abort");
    },
  });
  return new Response(body, { headers });
}

export class ScriptedModel {
  readonly requests: ModelRequest[] = [];
  /** Answers requests that show candidates. */
  judge: Step = "I cannot decide.";
  /** Answers requests with no tools, which is how a compaction comes. */
  summary: Step = "Summary of the earlier chat.";
  /** Answers anything else that names no script. */
  otherwise: Step = "Noted.";
  /** Set a "provider/model" here to make it answer every request this way. */
  readonly outages = new Map<string, Step>();
  /** Turn off where thousands of requests would pile up. */
  recording = true;
  private readonly scripts = new Map<string, Step[]>();
  private readonly standIns = createStandIns();
  private readonly arrivals = new EventEmitter().setMaxListeners(0);
  private readonly server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    maxRequestBodySize: 2 ** 30,
    fetch: (request) => this.answer(request),
  });

  urlFor(provider: string): string {
    return `http://127.0.0.1:${this.server.port}/${provider}`;
  }

  /** Returns a mark to put in a message. The last mark in a request's last user message picks the script. */
  script(...steps: Step[]): string {
    const mark = `[script ${this.scripts.size + 1}]`;
    this.scripts.set(mark, steps);
    return mark;
  }

  /** Plays `steps` for a message that contains `text`, where a mark would be in the way. */
  scriptFor(text: string, ...steps: Step[]): string {
    this.scripts.set(text, steps);
    return text;
  }

  requestsFor(mark: string): ModelRequest[] {
    return this.requests.filter(({ script }) => script === mark);
  }

  async waitFor(test: (request: ModelRequest) => boolean): Promise<ModelRequest> {
    for (;;) {
      const found = this.requests.find(test);
      if (found) return found;
      await once(this.arrivals, "request");
    }
  }

  /** Resolves when the request for that step of the script has arrived. */
  reached(mark: string, step = 0): Promise<ModelRequest> {
    return this.waitFor((request) => request.script === mark && request.step === step);
  }

  stop(): void {
    void this.server.stop(true);
  }

  private findScript(lastUser: string): string | undefined {
    // A fork's result repeats its task, mark and all.
    if (/^task_id: /m.test(lastUser) && !/\[script \d+\]\s*$/.test(lastUser)) return undefined;
    const marked = lastUser.match(MARK)?.at(-1);
    if (marked) return marked;
    const named = [...this.scripts.keys()].filter((text) => lastUser.includes(text));
    return named.sort((a, b) => lastUser.lastIndexOf(b) - lastUser.lastIndexOf(a))[0];
  }

  private async answer(http: Request): Promise<Response> {
    const body = (await http.json()) as ModelRequest["body"];
    const url = new URL(http.url);
    const provider = url.pathname.split("/")[1];
    const exchange = (this.standIns[provider] ?? compatible).receive(body as never, url);
    const { messages, tools, fault, cache, droppedThoughts } = exchange;
    const lastUserAt = messages.findLastIndex(({ role }) => role === "user");
    const since = messages.slice(lastUserAt + 1);
    const firstUserAt = messages.slice(0, lastUserAt).findLastIndex(({ role }) => role !== "user") + 1;
    const lastUser = messages
      .slice(firstUserAt, lastUserAt + 1)
      .map(textOf)
      .join("\n");
    // 2.x sends a compaction with the chat's tools, and takes only a summary that has one of its headings.
    const wantsTemplate = lastUser.includes("<template>\n## Objective");
    const mayCall = tools.length > 0 && !wantsTemplate;
    const request: ModelRequest = {
      model: `${provider}/${exchange.model}`,
      fault,
      cache,
      droppedThoughts,
      headers: http.headers,
      body,
      get all() {
        return messages.map(textOf).join("\n");
      },
      system: messages
        .filter(({ role }) => role === "system")
        .map(textOf)
        .join("\n"),
      lastUser,
      results: since.filter(({ role }) => role === "tool").map(textOf),
      tools,
      script: mayCall ? this.findScript(lastUser) : undefined,
      step: since.filter(({ role }) => role === "assistant").length,
    };
    if (this.recording) this.requests.push(request);
    this.arrivals.emit("request");
    if (fault) return Response.json(exchange.errorBody({ status: 400, message: fault }), { status: 400 });

    const untooled = lastUser.includes("<candidate label=") ? this.judge : this.summary;
    const scripted = request.script ? (this.scripts.get(request.script)?.[request.step] ?? "Done.") : this.otherwise;
    const step = this.outages.get(request.model) ?? (mayCall ? scripted : untooled);
    const played = typeof step === "function" ? await step(request) : step;
    const reply = typeof played === "string" ? { text: wantsTemplate ? `## Objective\n${played}` : played } : played;
    const { error } = reply;
    if (!error || error.status === 200) return stream(reply, exchange.answer(reply), http.signal);
    return Response.json(exchange.errorBody(error), { status: error.status, headers: error.headers });
  }
}
