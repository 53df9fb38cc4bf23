// A program: prints the shell lines that bring its own variables into an environment. See `variables` in scripts.ts.
import { planVariables, toShell } from "./variables.ts";

const [userRoot = "", root = "", directory = "", folder = "", temporary = "", attempt = "", port = ""] =
  process.argv.slice(2);
const place = { userRoot, root, directory, folder, temporary, attempt, port };
process.stdout.write(toShell(planVariables(place, process.env).changes));
