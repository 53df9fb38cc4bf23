export { listAllWorktrees } from "./state.ts";
