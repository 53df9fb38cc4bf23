// What the scripted model needs of a provider's API. A token is four bytes of JSON in all of them, so figures compare
// with each other and not with a bill.

export interface ProviderError {
  status: number;
  message: string;
  headers?: Record<string, string>;
  /** Sent in place of the provider's plain wrapping of `message`. */
  body?: object;
}

export interface Reply {
  text?: string;
  /** Signed or encrypted, where the provider does that. */
  thinking?: string;
  calls?: { name: string; input: unknown }[];
  /** Input tokens cost $1 a million, output tokens $2. The three stand-ins count the input themselves. */
  usage?: { input: number; output: number };
  finish?: string;
  /** With status 200, Anthropic's and OpenAI's stand-ins send it inside the stream. */
  error?: ProviderError;
  /** Ends the stream after its opening, with no finish. */
  cut?: boolean;
  /** Sends the stream's opening, then nothing more until the client gives up. */
  stall?: boolean;
}

/** The chat completions form, into which every API's messages are turned for scripts to read. */
export interface WireMessage {
  role: string;
  content: string | { type: string; text?: string }[] | null;
  tool_calls?: { id: string }[];
  tool_call_id?: string;
}

/** In tokens. */
export interface CacheUse {
  read: number;
  written: number;
  uncached: number;
}

/** One request, read and checked. */
export interface Exchange {
  model: string;
  messages: WireMessage[];
  tools: string[];
  /** Why the provider would refuse it. */
  fault?: string;
  cache?: CacheUse;
  /** Thinking blocks that no longer follow what they were signed after. */
  droppedThoughts?: number;
  errorBody(error: ProviderError): object;
  /** The stream's events, the opening first. From now on the request is cached. */
  answer(reply: Reply): string[];
}

export interface Api {
  receive(body: never, url: URL): Exchange;
}

export const countTokens = (json: string): number => Math.ceil(json.length / 4);

export const toEvent = (data: { type: string }): string => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

/** How many tokens of `prompt` the best match among `earlier` prompts begins with. */
export function sharedTokens(prompt: string, earlier: string[]): number {
  let longest = 0;
  for (const other of earlier) {
    let at = 0;
    while (at < prompt.length && prompt.charCodeAt(at) === other.charCodeAt(at)) at++;
    longest = Math.max(longest, at);
  }
  return Math.floor(longest / 4);
}
