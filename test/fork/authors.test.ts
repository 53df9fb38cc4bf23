import { expect, test } from "bun:test";
import { decideAuthor, findTargets } from "../../src/fork/change/targets.ts";

const targetsOf = (command: string) => findTargets({ effect: "shell", writes: [], command, cwd: "/p" });

test.each([
  ["grep -rn x . | head -3; git status; sed -n 1,5p a; find . -name '*.ts'", []],
  ["while [ ! -e go ]; do sleep 1; done 2>/dev/null", []],
  ["echo $HOME > a 2>&1; cat a >> d/b", ["/p/a", "/p/d/b"]],
  ["cd d && rm -rf x", ["/p/x", "/p/d/x"]],
  ["sed -i '' 's/a/b/g' 'my file'", ["/p/my file"]],
  ["mkdir -p src", []],
  ["mv a b", ["/p/a", "/p/b"]],
  ["mv d/a ./", ["/p/d/a", "/p/a"]],
])("%s writes only %j", (command, named) => {
  expect(targetsOf(command)).toEqual({ named, isOpen: false, moves: command.startsWith("mv") ? "named" : undefined });
});

test.each([
  "npm test",
  "rm *.tmp",
  "echo x > $FILE",
  "echo $(make)",
  "find . -delete",
  "find . -exec rm {} +",
  "sort -o a b",
  "sed 's/a/b/w out' a",
  "sed -i.bak 's/a/b/' a",
  "git checkout .",
  "git diff --output=a",
  "cp --backup a b",
  "cd $X; touch a",
  "echo 'unclosed",
])("%s may write anything", (command) => {
  expect(targetsOf(command).isOpen).toBe(true);
});

test.each([
  "sed -i '/KEY/d' .env",
  "sed -i -e 's/a/b/' -e '$d' .env",
  "sed -i.bak 's/../../' .env",
  'sed --in-place "s/a/$B/" .env',
  "rm -f -- .env",
  "rm --force .env *.log",
])("%s still names its file, which git may ignore", (command) => {
  expect(targetsOf(command)).toEqual({ named: ["/p/.env"], isOpen: true });
});

test.each(["mv *.log logs/", "mv -t logs *.log", 'for f in a b; do mv "$f" logs; done'])(
  "%s does not name its target, where an undo would delete the only copy",
  (command) => {
    expect(targetsOf(command)).toEqual({ named: [], isOpen: true, moves: "unnamed" });
  },
);

test("a copy of `conf/` names the folder that it goes to, since macOS copies what is in it", () => {
  expect(targetsOf("cp -r conf/ .").named).toContain("/p");
});

test("a sed that does not edit in place names nothing", () => {
  expect(targetsOf("sed -n '/a/,/b/p' .env").named).toEqual([]);
});

const open = { named: [], isOpen: true };
const naming = (file: string) => ({ named: [file], isOpen: false });

test.each([
  ["alone", { own: open, others: [] }, "fork"],
  ["beside a program", { own: open, others: [open] }, "unknown"],
  ["named by the fork, beside a program", { own: naming("/p/d/a"), others: [open] }, "fork"],
  ["in a folder that it names, beside a program", { own: naming("/p/d"), others: [open] }, "unknown"],
  ["outside all that it can write", { own: naming("/p/e"), others: [] }, "other"],
  ["named by both", { own: naming("/p/d/a"), others: [naming("/p/d/a")] }, "unknown"],
  ["named by another", { own: open, others: [{ ...naming("/p/d/a"), endedAt: 5001 }] }, "other"],
  ["written again after another's call", { own: open, others: [{ ...naming("/p/d/a"), endedAt: 4000 }] }, "unknown"],
  ["beside a call that names another file", { own: open, others: [naming("/p/b")] }, "fork"],
  ["long before the user's answer", { own: open, others: [], allowedAt: 9000 }, "other"],
  ["just before it", { own: open, others: [], allowedAt: 5100 }, "unknown"],
])("a file changed %s", (_, circumstances, author) => {
  expect(decideAuthor("/p/d/a", 5000, circumstances)).toBe(author);
});
