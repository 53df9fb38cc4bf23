import type { Message } from "../../host/types.ts";

/** Another tool's chat. */
export interface Transcript {
  title?: string;
  /** The folder that it worked in. */
  directory?: string;
  /** Lines that were damaged, too long, or of an unknown type. */
  skipped: number;
  /** Newest first. Each call reads the file again, one message at a time. */
  messages(): AsyncIterable<Message>;
}

export interface ReadOptions {
  onProgress?(bytesRead: number, total: number): void;
  signal?: AbortSignal;
}
