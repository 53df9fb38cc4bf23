import { expect, test } from "bun:test";
import { findReferences } from "../../../src/context/files/references.ts";

test.each(["@src/c.ts'yi düzelt", "תקן ב-@src/c.ts"])(
  "a reference may carry a word's ending or prefix: %s",
  (prompt) => {
    expect(findReferences([], prompt).flatMap((parse) => parse().guesses)).toContainEqual({ path: "src/c.ts" });
  },
);
