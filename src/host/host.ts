import type { Rule } from "./rules.ts";
import type {
  AgentInfo,
  Attachment,
  Caller,
  FileRead,
  LiveContext,
  Message,
  ModelInfo,
  ModelRef,
  Notice,
  Outcome,
  PendingAsk,
  SessionInfo,
  TurnFlags,
} from "./types.ts";

export const MOST_SESSIONS = 3000;

export interface SpawnRequest {
  /** Absent for a chat that stands alone. */
  parentID?: string;
  title: string;
  directory: string;
  agent: string;
  model: ModelRef;
  rules: Rule[];
  stored: object;
  /** Goes before the session's own messages in every request, until it compacts. */
  inherit?: { from: Caller; context: LiveContext };
  /**
   * Children of one parent, agent and model that have any value here send the same system prompt and cache key, wherever they are.
   * That prompt names the parent's directory, so a session elsewhere must be told its own. `inherit` implies a group.
   */
  cacheGroup?: string;
}

/** What several forks have in common, byte for byte. */
export interface SharedPrefix {
  hidden: string[];
  reads: FileRead[];
}

/** One user message. The model reads `shared`, then `hidden`, then `reads`, then `text`. */
export interface Turn {
  agent: string;
  model: ModelRef;
  text: string;
  /** Ends at a cache breakpoint. Only for a session's first turn. `beforePrompt` still runs once. */
  shared?: SharedPrefix;
  /** For the model, hidden from the user where the host allows. */
  hidden?: string[];
  reads?: FileRead[];
  attachments?: Attachment[];
  flags?: TurnFlags;
}

export interface Delivery {
  key: string;
  /** An earlier try may have got through: deliver only if the session does not hold `key`. */
  repeat?: boolean;
  text: string;
  /** Plain JSON, stored with the message and never sent to a model. */
  details?: unknown;
  /** One line that the user sees in the chat. */
  line?: string;
  /** Whether the session's model should answer it. If not, the model reads it with its next turn. */
  wake: boolean;
  /** Asked just before it is posted. If false, nothing is stored, and `deliver` resolves. */
  isWanted?(): boolean;
}

/** Everything the plugin needs of OpenCode, cut by intent. One instance serves one directory. */
export interface Host {
  directory: string;
  /** The top of the workspace: the git work tree, or else `directory`. */
  root: string;
  /** The process ends with the turn, and nobody is there to ask. */
  oneShot: boolean;
  /** Hidden text is stored in the message that it goes with, so an undo of that message removes it. */
  undoRemovesHidden: boolean;
  /** How deep the user lets subagents nest. May be Infinity if the session has not reached the limit. */
  depthLimit(sessionID: string): Promise<number>;
  /** The form in which `read` and `edit` rules see a file. */
  permissionPath(file: string): string;
  /** Patterns that match, in that form, every file outside the workspace and none inside. */
  outsidePatterns: string[];
  /** The names of the files whose text the host attaches when a file in their folder is read. */
  instructionFiles: string[];

  agents(): Promise<AgentInfo[]>;
  agentRules(agent: string): Promise<Rule[] | undefined>;
  /** The models of connected providers. */
  models(): Promise<ModelInfo[]>;
  session(id: string): Promise<SessionInfo | undefined>;
  /** The session's `stored` as last seen, which costs no request after the first. */
  stored(sessionID: string): Promise<unknown>;
  /** Resolves when the session is in no turn. It does not wait for an undo to end. */
  untilIdle(sessionID: string): Promise<void>;
  children(id: string): Promise<SessionInfo[]>;
  /** This project's newest few thousand, children included, newest first. */
  projectSessions(): Promise<SessionInfo[]>;
  caller(sessionID: string): Promise<Caller>;
  /** Newest first, from the newest message or from a `position`. */
  transcript(sessionID: string, position?: string): AsyncIterable<Message>;
  /** Why `transcript` lacks some of the session's history, if it does. */
  transcriptGap(sessionID: string): Promise<string | undefined>;

  /** Starts the host's instance for a worktree, so that a later spawn and first request there are quick. */
  warm(directory: string): Promise<void>;
  /** Rejects if the plugin does not run in the request's directory, where nothing would watch the session. */
  spawn(request: SpawnRequest): Promise<SessionInfo>;
  /** Merges `fields` into what is stored on the session. Writes to one session keep their order. */
  store(sessionID: string, fields: object): Promise<SessionInfo>;
  /** Makes `rules`, which must cover every permission, the session's rules. */
  restrict(sessionID: string, rules: Rule[]): Promise<void>;
  /** The rules that the host itself gave a subagent's session, without those it took from the parent's. */
  ownRules(subagent: SessionInfo, parent: SessionInfo): Rule[];
  /** Sends `turn`, joining any turn in progress, and resolves when the session rests. Never rejects, or ends an undo. */
  run(sessionID: string, turn: Turn): Promise<Outcome>;
  /** The same, for a message that the user is sending right now. */
  follow(sessionID: string): Promise<Outcome>;
  /** Resolves once the session has come to rest. */
  interrupt(sessionID: string): Promise<void>;
  /**
   * Resolves once the text is stored in the session, which waits while that is in a turn or has turns undone.
   * Deliveries that wait together share one turn. Keeps the session's agent, model and variant.
   */
  deliver(sessionID: string, delivery: Delivery): Promise<void>;
  /** Puts the ask of a chat's descendant before the user, if their client does not. False if nobody can see it. */
  showAsk(ask: PendingAsk): Promise<boolean>;
  reject(ask: PendingAsk): Promise<void>;
  /** Drops what the adapter has cached about a session that has come to rest. */
  forget?(sessionID: string): void;
  /** Frees whatever the host keeps running for a directory. */
  release(directory: string): Promise<void>;

  notify(notice: Notice): void;
  /** Shows a command's reply to the user, and never to the model. */
  reply(sessionID: string, notice: Notice): Promise<void>;
  /** Takes the user to a session. `preselect` makes sure that an empty one's model is the one chosen there. */
  open(sessionID: string, preselect?: boolean): Promise<void>;
  /** Set where the plugin runs in the user's terminal. Elsewhere the terminal half opens the panes. */
  terminal?: { serverUrl(): string | undefined; plugins(): string[] };
  /** The link to the plugin's terminal half. */
  ui: { emit(event: object): void; isPresent(): Promise<boolean> };
}
