// Times redaction on text built to make its patterns backtrack. Four times the text should take four times as long.
import { redact } from "../src/context/redact/index.ts";

const UNITS = [
  ..."aA0=/.-_%+ \n",
  "aB3dE6gH9jK2mN5pQ8sT",
  "aB3dE6gH9jK2mN5pQ8sTaB3dE6 ",
  `${"aB3+".repeat(16)}\n`,
  "ghp_aB3dE6gH9jK2mN5pQ8sT/",
  "ghp_aB3dE6gH9jK2mN5pQ8sT/the/path/",
  "npm_aB3dE6gH9jK2mN5pQ8sTaB3dE6gH9jK2mN5p.",
  "xoxb-1-",
  "SG.",
  "glaat-",
  "eyJ",
  "eyJaaaaaaaa.",
  "password=",
  'password="',
  "password: z\n",
  "secret: |\n ",
  "aKey=",
  "name: password value: ",
  "value:name:password ",
  '"value":"}","name":"SECRET",',
  "value: x\n- name: SECRET\n",
  "https://hooks.a/",
  "://a:",
  "Bearer ",
  "mysql ",
  "redis-cli ",
  "\\",
  "\\/",
  "-----BEGIN PRIVATE KEY-----",
  "-----END PRIVATE KEY-----",
];

async function time(unit: string, bytes: number): Promise<number> {
  const text = unit.repeat(bytes / unit.length);
  const before = process.cpuUsage();
  await redact(text);
  return process.cpuUsage(before).user / 1000;
}

const rows: { unit: string; small: number; large: number }[] = [];
for (const unit of UNITS) rows.push({ unit, small: await time(unit, 2 ** 18), large: await time(unit, 2 ** 20) });
console.log("The slowest repeated patterns, in ms of CPU for 256 KB and 1 MB:");
for (const { unit, small, large } of rows.sort((a, b) => b.large - a.large).slice(0, 8))
  console.log(`${small.toFixed(0).padStart(6)} ${large.toFixed(0).padStart(6)}  ${JSON.stringify(unit)}`);
