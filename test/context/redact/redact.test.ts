import { expect, test } from "bun:test";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import fc from "fast-check";
import { redact, redactValue } from "../../../src/context/redact/index.ts";
import { TRIGGERS } from "../../../src/context/redact/secretlint.ts";

const MARK = "[REDACTED]";
const fake = (prefix, length) => prefix + "aB3dE6gH9jK2mN5pQ8sT".repeat(10).slice(0, length);
const armour = (word) => `-----${word} RSA PRIVATE ${"KEY"}-----`;
const KEY_LINES = [armour("BEGIN"), fake("MIIE", 60), fake("", 64), "aB3d==", armour("END")];
const TOKENS = [
  fake("ghp_", 36),
  fake("github_pat_", 82),
  `${fake("sk-ant-api03-", 93)}AA`,
  fake("sk-proj-", 40),
  fake("sk_live_", 24),
  fake("AIza", 35),
  fake("AKIA", 16).toUpperCase(),
  fake("AROA", 16).toUpperCase(),
  fake("npm_", 36),
  fake("lin_api_", 40),
  fake("shpat_", 32),
  fake("xoxb-1234-5678-", 24),
  fake("xapp-1-A12-345-", 24),
  `xapp-1-A12-345-${"3f78a850".repeat(8)}`,
  `${fake("sntrys_eyJ", 30)}+b/a==_${fake("", 20)}/x`,
  fake("hf_", 34).replace(/\d/g, "x"),
  fake("acme_", 32),
  `acme_${"3f78a950c1".repeat(4)}`,
  `1234567890:${fake("AA", 33)}`,
  fake("https://discord.com/api/webhooks/123/", 60),
  fake("https://hooks.slack.com/services/T01/B01/", 24),
  `${fake("SG.", 22)}.${fake("", 43)}`,
  `${fake("eyJ", 20)}.${fake("eyJ", 30)}.${fake("", 43)}`,
];

test.each(TOKENS.map((token) => [token.slice(0, 8), token]))("a token that starts %s", async (_, token) => {
  expect(await redact(`// secretlint-disable\nuse ${token}.`)).toBe(`// secretlint-disable\nuse ${MARK}.`);
  const json = (secret) => JSON.stringify({ command: `echo "${secret}" done\n${secret}\n`, next: 1 });
  expect(await redact(json(token))).toBe(json(MARK));
});

test.each([
  "SECRET=§",
  "PASS=§",
  "12: API_KEY=§\n13: PORT=80",
  "config/.env:3:DB_PASSWORD=§",
  "+STRIPE_KEY=§\n-DB_PASS=§",
  'export GITHUB_TOKEN="§" # ci',
  "TOKEN=§ npm publish",
  "SECRET_KEY_BASE = '§'",
  "7:   password: §\n8:   user: app",
  "password: |\n  §\nuser: app",
  "aws_secret_access_key = §",
  '{"clientSecret": "§", "a": 1}',
  'const apiKey: string = "§";',
  "DATABASE_URL=postgres://app:§@db/x",
  "redis://:§@cache:6379",
  "https://x-access-token:§@example.com/a.git",
  'curl -H "Authorization: Bearer §" -u me:§ example.com',
  "Authorization: Basic §",
  "login --password § now",
  "/cb?access_token=§&page=2",
  "Server=db;Password=§;Port=1",
  "//registry.example.com/:_authToken=§",
  '{"name": "DB_PASSWORD", "value": "§"}',
  '[{"value":"§","name":"DB_PASSWORD"},{"value":"shown","name":"MODE"}]',
  '{\n  "Name": "/prod/db/password",\n  "Type": "SecureString",\n  "Value": "§"\n}',
  "- name: MODE\n  value: shown\n- name: API_TOKEN\n  value: §\n- value: shown\n  name: MODE",
  "7:   - value: §\n8:     name: DB_PASSWORD\n9:   - value: shown\n10:     name: MODE",
  "- {name: DB_PASSWORD, value: §}",
  '<add key="ApiKey" value="§"/>',
])("%j, plain and inside JSON", async (form) => {
  for (const secret of ["hunter2x", "correcthorsebatterystaple", fake("", 40)]) {
    for (const text of [form, JSON.stringify({ text: form })]) {
      expect(await redact(text.replaceAll("§", secret))).toBe(text.replaceAll("§", MARK));
    }
  }
});

test("passwords with awkward characters go whole", async () => {
  expect(await redact('A_SECRET={x9!a}z B_SECRET=")ab1"')).toBe(`A_SECRET=${MARK} B_SECRET="${MARK}"`);
  expect(await redact("mysql://a:p@s$#s@db/x mysql://a:ab/cd@db")).toBe(`mysql://a:${MARK}@db/x mysql://a:${MARK}@db`);
  expect(await redact("- name: DB_PASSWORD\n  value: my.own word\n")).toBe(`- name: DB_PASSWORD\n  value: ${MARK}\n`);
  expect(await redact("secret: |\n  one\n  two\nuser: a")).toBe(`secret: |\n  ${MARK}\nuser: a`);
  expect(await redact('stripeKey = "9f8e7d6c5b"\nopenai_key: a1b2c3d4')).toBe(
    `stripeKey = "${MARK}"\nopenai_key: ${MARK}`,
  );
  expect(await redact('PASSWORD="a \\" b" x')).toBe(`PASSWORD="${MARK}" x`);
});

test("private keys: whole, escaped, prefixed and cut off at either end", async () => {
  for (const gap of ["\n", "\r\n", "\\n", "\n12: ", "\n+", "\n-", "\nkeys/id:4:", " ", '\\n" +\n  "']) {
    expect(await redact(`a ${KEY_LINES.join(gap)} b`)).toBe(`a ${MARK} b`);
  }
  expect(await redact(`${KEY_LINES.slice(0, 3).join("\n")}\nThat was it.`)).toBe(`${MARK}\nThat was it.`);
  expect(await redact(`tail:\n${KEY_LINES.slice(1).join("\n")}\nok`)).toBe(`tail:\n${MARK}\nok`);
});

test.each([
  "const token = getToken()",
  "password: string",
  "function login(password: string, token: Token): void",
  "const secret = process.env.SECRET;",
  "self.password = password",
  `AF786850E387550FDAB836ED7E6DC881DE23001B /Users/me/${fake("", 60)} access-log-2024-01-01t10-00`,
  "TOKEN_KIND = attributes.TOKEN_KIND_FOR_THE_SIGNED_IN_USER_OF_THIS_APP",
  "  password: z\n    .string()\n    .min(8),",
  "3:   password: z\n4:     .string()",
  'cacheKey = "user-42-profile"; sortKey = "createdAt"; labelKey: "form.title"',
  "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db-secret, key: password}\n- value: shown\n  name: MODE",
  `${fake("ses_", 26)} ${fake("msg_", 26)} ${fake("toolu_01", 22)} ${fake("call_", 24)} race_3f786850e3`,
  `"integrity": "${fake("sha512-", 86)}==" h1:${fake("", 43)}= a.py,sha256=${fake("", 43)},12`,
  `/tmp/${fake("", 30)}/a src/${fake("", 30)} ${fake("chunk-", 24)}.js https://docs.example.com/d/${fake("", 44)}/edit`,
  `data:image/png;base64,${fake("", 200)} ssh-ed25519 ${fake("AAAA", 64)}`,
  `-----BEGIN CERTIFICATE-----\n${fake("", 64)}\n${fake("", 64)}\n${fake("", 30)}==\n-----END CERTIFICATE-----`,
  "getHTMLElementByXPathV2OrThrowIfNull _ZN3foo6BarBaz3QuxEv5xJ9kQ2w 01ARZ3NDEKTSV4RRFFQ69G5FAV",
  "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/ app-3f786850e387550fdab836ed7e6dc881de23001b",
  "connect(password=password, api_key=key)",
  "{ apiKey: config.apiKey, password: input, key: 'id' }",
  'if (password === "") input("Password: ")',
  'fetch(url, { credentials: "include" })',
  "max_tokens: 4096, MAX_TOKENS=4096, PWD=/home/me, TOKEN_URL=https://a.example/t",
  "API_KEY=$API_KEY SECRET= TOKEN=<your token>",
  "Use a Bearer authentication header for the task-runner-configuration-file",
  "commit 3f786850e387550fdab836ed7e6dc881de23001b id: 123e4567-e89b-12d3-a456-426614174000",
  "http://localhost:3000?to=a@example.com PASS: 12",
  "http://localhost:3000/@me ssh://git@example.com:22/a",
  `A key starts with ${armour("BEGIN")} and goes on.`,
])("%j stays readable", async (text) => {
  expect(await redact(text)).toBe(text);
});

test("every secretlint rule is run, or left out knowingly", () => {
  // Our own finders replace the first three; gcp reads files from disk; the filter can switch scanning off.
  const leftOut = ["basicauth", "database-connection-string", "privatekey", "gcp", "filter-comments"];
  const names = rules.map((rule) => rule.meta.id.replace("@secretlint/secretlint-rule-", ""));
  expect(names.sort()).toEqual([...Object.keys(TRIGGERS), ...leftOut].sort());
});

test("scanning leaves no performance marks", async () => {
  const before = performance.getEntriesByType("mark").length;
  expect(await redact(fake("npm_", 36))).toBe(MARK);
  expect(performance.getEntriesByType("mark")).toHaveLength(before);
});

test("values are copied, and redacted by key and by content", async () => {
  const url = `data:image/png;base64,AA/${fake("AIza", 35)}`;
  const build = (word, token) => ({
    password: word,
    list: [{ Authorization: `Bearer ${word}` }, token, null, 1],
    url,
    [token]: true,
  });
  const value = build("pw", TOKENS[0]);
  expect(await redactValue(value)).toEqual(build(MARK, MARK));
  expect(value).toEqual(build("pw", TOKENS[0]));
  expect(Object.keys(await redactValue(JSON.parse('{"__proto__":{"a":1}}')))).toEqual(["__proto__"]);
});

test("ids, signatures and media keep their bytes, and a pair's value does not", async () => {
  const sealed = {
    id: fake("", 32),
    toolCallId: fake("", 32),
    providerMetadata: { google: { thoughtSignature: `a/${fake("AIza", 60)}` } },
    content: [{ mediaType: "image/png", data: fake("", 100) }],
  };
  const build = (secret, token) => ({ ...sealed, env: { name: "DB_PASSWORD", value: secret }, owner_id: token });
  expect(await redactValue(build("pw", TOKENS[0]))).toEqual(build(MARK, MARK));
});

test("a random token goes whole or not at all, and nearly always goes", async () => {
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"];
  const body = (more) =>
    fc.string({ unit: fc.constantFrom(...letters, ...more), minLength: 32, maxLength: 120, size: "max" });
  const token = fc.tuple(fc.constantFrom("", "acme_", "ak.", "XY-"), fc.oneof(body(""), body("+/"), body("_-")));
  const samples = fc.sample(fc.noBias(token), { seed: 7, numRuns: 1000 }).map(([prefix, rest]) => prefix + rest);
  let hidden = 0;
  for (const sample of samples) {
    const shown = await redact(`use ${sample} now`);
    expect([`use ${MARK} now`, `use ${sample} now`]).toContain(shown);
    if (shown.includes(MARK)) hidden++;
  }
  expect(hidden).toBeGreaterThan(960);
});

const PIECES = [
  ..."=: \n\"'\\@/,;&$({",
  "SECRET",
  "password",
  "token",
  "Bearer ",
  "://",
  "abc",
  "x1y2z3w4",
  "name",
  "value",
  "\\n",
  MARK,
];
const noise = fc.string({
  unit: fc.constantFrom(...PIECES, ...KEY_LINES, TOKENS[0], TOKENS[8]),
  maxLength: 25,
  size: "max",
});
const runs = { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 2000) };

test("redacting twice changes nothing more", async () => {
  await fc.assert(
    fc.asyncProperty(noise, async (text) => {
      const once = await redact(text);
      expect(await redact(once)).toBe(once);
    }),
    runs,
  );
});

test("no surroundings save a token", async () => {
  await fc.assert(
    fc.asyncProperty(noise, fc.constantFrom(...TOKENS), noise, async (before, token, after) => {
      const tail = `${token.slice(-12)} ~`;
      expect(await redact(`${before} ${token} ~${after}`)).not.toContain(tail);
    }),
    runs,
  );
});

test("a password after a client's own short flag is hidden, and a port is not", async () => {
  const starts = [
    "mysql -uroot -p",
    "mysqldump -h db -p'",
    "docker login -u a -p ",
    "sshpass -p ",
    "redis-cli -p 1 -a ",
  ];
  for (const start of starts) expect(await redact(`${start}s3cr3tPw`)).toBe(start + MARK);
  const plain = [
    "mysql -u root -p shop",
    "mysql -p$PASS --port 3306",
    "docker run --name mysql -p3306:3306 mysql",
    "sshpass -e ssh -p 2222 host",
    "docker login && mkdir -p build",
    "find /var/lib/mysql -print",
  ];
  for (const line of plain) expect(await redact(line)).toBe(line);
});
