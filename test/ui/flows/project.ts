// The project that the terminal tests work on.
import type { Setup } from "../../support/driver.ts";

export const QUERY = "const table = users;\nconst rows = scan(table);\nexport default rows;\n";
/** It waits while the file `hold` is in the home folder. */
const CHECK = `echo 'starting the suite'
while [ -e "$HOME/hold" ]; do sleep 0.1; done
grep -q 'export default' query.ts || exit 1
if grep -q BROKEN query.ts; then echo 'FAIL: expected 4 rows, got 3'; exit 1; fi
`;

export const edit = (word: string) => `sed -i s/scan/${word}/ query.ts`;

export const SETUP: Setup = {
  options: { panes: "off", fallback: ["beta/main"], race: { testCommand: "sh check.sh" } },
  permission: { fork_race: "allow", bash: { "*": "allow", "echo guarded*": "ask" } },
  agents: { helper: { mode: "subagent", prompt: "Help.", permission: { question: "allow" } } },
  files: { "query.ts": QUERY, "check.sh": CHECK, "notes.md": "The launch is on Tuesday.\n" },
};
