// A program: prints the shell lines that bring its own variables into an environment. See `variables` in scripts.ts.
import { planVariables, toShell } from "./variables.ts";

process.stdout.write(toShell(planVariables(JSON.parse(process.argv[2] ?? ""), process.env).changes));
