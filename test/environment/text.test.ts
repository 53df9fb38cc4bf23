// Paths, shell lines and other systems, as pure logic.
import { expect, test } from "bun:test";
import { fitTurn } from "../../src/race/attempt.ts";
import { assertRacesRunHere, readOnly, sandboxKind, seatbelt, writable } from "../../src/race/environment/sandbox.ts";
import { judgeCommand } from "../../src/race/permissions.ts";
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
  ...[`$\{A:-/app/a}`, '"a\\n/app/a"', 'f"/app/a"', "#!/app/python"],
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
  ...['"$ROOT"/app', `"$\{ROOT}"/app`, '"$(pwd)"/app', "#/app/page", "$/app/page", "C:/app"],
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

const bash = (rules) => Object.entries(rules).map(([pattern, action]) => ({ permission: "bash", pattern, action }));

test.each([
  ...["go test -run 'A|B' ./...", 'go test -run "A;B(c)" ./... 2>&1', "go test -run A\\|B", "go test ./... # && rm x"],
  ...[
    "cd pkg && go test ./...",
    "(go test ./a; go test ./b) > log",
    "export CI=1; go test ./...",
    "go test \\\n ./...",
  ],
  ...["go test -run '$(rm x)'", "go test ./... &> log", "go test -run 'A|B' ./... &> log"],
])("`go test *` allows %p", (line) => {
  expect(judgeCommand(bash({ "*": "deny", "go test *": "allow" }), line)).toBe("allow");
});

test.each([
  ...[
    "go test $(rm x)",
    'go test "`rm x`"',
    "go test <(rm x)",
    "(rm x)",
    "{ rm x; }",
    "go test & rm x",
    "go test\nrm x",
  ],
  ...["A=$(rm x) go test", "export A=$(rm x)", "go test > $(rm x)", "go test <<E\n$(rm x)\nE", "cd $(rm x)"],
  ...["if go test; then rm x; fi", "f() { rm x; }; go test", "go test `echo \\`rm x\\``", "go test $((1+$(rm x)))"],
  ...[`go test $\{A:-$(rm x)}`, '"rm" x', "A=1 rm x", "go test 'a; rm x", "[[ a || rm x ]]", "go test $'\\'; rm x #'"],
  ...["go test &> log rm x", "go test &> log -v; rm x &> log"],
])("%p does not get past a rule", (line) => {
  expect(judgeCommand(bash({ "*": "deny", "go test *": "allow" }), line)).toBe("deny");
  expect(judgeCommand(bash({ "*": "allow", "rm *": "deny" }), line)).toBe("deny");
});

test("leaving the tree is judged, and so is a rule about a whole line", () => {
  expect(judgeCommand(bash({ "go test *": "allow" }), "cd ../other && go test")).toBe("ask");
  expect(judgeCommand(bash({ "*": "allow", "* | sh": "deny" }), "cat x | sh")).toBe("deny");
});

test("races are refused on Windows alone, with the way out", () => {
  expect(() => assertRacesRunHere("win32")).toThrow(/Windows.*WSL/);
  for (const platform of ["linux", "darwin"]) expect(assertRacesRunHere(platform)).toBeUndefined();
});

test("macOS's profile takes paths as parameters, denies the tree, and lets ps out", () => {
  const argv = seatbelt([writable("/work", '/my "tree"'), readOnly("/data"), writable("/work")]);
  expect(argv.slice(0, -1).join(" ")).toBe('/usr/bin/sandbox-exec -D P0=/my "tree" -D P1=/data -D P2=/work -p');
  expect(argv.at(-1).split("\n").slice(2)).toEqual([
    '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',
    '(deny file-write* (subpath (param "P0")))',
    '(deny file-write* (subpath (param "P1")))',
    '(allow file-write* (subpath (param "P2")))',
  ]);
});

function tell(sandbox) {
  const running = { repo: { root: "/app", prefix: "" }, race: {}, setup: { commands: {} } };
  const worktree = { root: "/w/1", directory: "/w/1", leftOut: [], warnings: [] };
  const turn = { text: "Fix src/app/page.tsx and /app/a.ts", shared: { hidden: ["src/app/b.ts /app/c.ts"] } };
  return fitTurn(running, turn, { worktree, environment: { port: 1, sandbox } });
}

test("an attempt's turn names its own files, and says that the user's path shows them only where it does", () => {
  const { text, shared } = tell();
  expect([text, shared.hidden]).toEqual(["Fix src/app/page.tsx and /w/1/a.ts", ["src/app/b.ts ./c.ts"]]);
  const told = [sandboxKind("linux"), sandboxKind("darwin"), undefined].map((kind) => tell(kind).hidden.at(-1));
  expect(told.map((said) => said.includes("/app shows this same worktree"))).toEqual([true, false, false]);
  expect(told[1]).toMatch(/Operation not permitted.*--disable-sandbox.*race\.sandbox/);
});
