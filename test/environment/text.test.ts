// Paths and shell lines, as pure logic.
import { expect, test } from "bun:test";
import { movePaths } from "../../src/util/move-paths.ts";
import { parseShell } from "../../src/util/parse-shell.ts";

test.each([
  ...[
    "/app",
    "/app/src/app/page.tsx",
    "see /app.",
    "(/app)",
    "`/app/a`",
    '"/app"',
    "<path>/app/a</path>",
    "cat </app/a",
  ],
  ...["A=/app", "PATH=/bin:/app/bin", "cc -I/app/include", "file:///app/a", "sqlite:////app/a.db", "a\n/app/a:12"],
])("the path that begins at the root moves: %p", (text) => {
  expect(movePaths(text, "/app", "/$&")).toBe(text.replace("/app", () => "/$&"));
});

test.each([
  ...["src/app/page.tsx", "./app", "../app", "~/app", "/srv/app/a", "@/app/page", "**/app/*", "[id]/app", "é/app"],
  ...[
    "/apple",
    "/app-old",
    "/app.bak",
    "/app_2/a",
    "/app@2",
    "/appé",
    "文档/app/a",
    "$(pwd)/app",
    "$HOME/app",
    "</app>",
  ],
  ...["https://app/a", "https://example.com/app", "localhost:3000/app", "my-dir/app"],
])("what only holds the root's name stays: %p", (text) => {
  expect(movePaths(text, "/app", "/worktree")).toBe(text);
});

test("a longer root is known by itself, also in a mention, in bold and between words with no spaces", () => {
  const text = "@/home/me/a **/home/me/b** 请看/home/me里 /mnt/home/me";
  expect(movePaths(text, "/home/me", "/w")).toBe("@/w/a **/w/b** 请看/w里 /mnt/home/me");
});

test("a worktree inside the user's tree is not moved twice, and moves back", () => {
  const moved = movePaths("/home/me/a /home/me/.data/1/b", "/home/me", "/home/me/.data/1");
  expect(moved).toBe("/home/me/.data/1/a /home/me/.data/1/b");
  expect(movePaths(moved, "/home/me/.data/1", "/home/me")).toBe("/home/me/a /home/me/b");
});

test("a line gives each command's words and files", () => {
  const { commands, ...flags } = parseShell(`A=1 go test -run 'A|B' 2>&1 >"o ut" | tee -a log <in; (ls) >>all`);
  expect(flags).toEqual({ dynamic: false, unparsed: false, bashOnly: false });
  expect(commands.map(({ words, redirects }) => [words, redirects])).toEqual([
    [["go", "test", "-run", "A|B"], [{ target: "o ut", writes: true }]],
    [["tee", "-a", "log"], [{ target: "in", writes: false }]],
    [[], [{ target: "all", writes: true }]],
    [["ls"], []],
  ]);
  expect(commands[0].text).toBe(`A=1 go test -run 'A|B' 2>&1 >"o ut"`);
});

test.each(["rm $A", 'rm "$(ls)"', "rm *.o", "rm {a,b}", "rm ~/a", "ls > $OUT"])("%p is dynamic", (line) => {
  expect(parseShell(line)).toMatchObject({ dynamic: true, unparsed: false });
  expect(parseShell(line).commands[0].dynamic).toBe(true);
});

test.each(["echo 'a", "if a; then", "echo $(a |)", "a )"])("%p is unparsed", (line) => {
  expect(parseShell(line).unparsed).toBe(true);
});
