export { newRecord, spawnFork } from "./launch.ts";
