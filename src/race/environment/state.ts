export { SandboxState as EnvironmentState } from "./sandbox.ts";
