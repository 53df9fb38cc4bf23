export { assertRacesRunHere } from "./sandbox.ts";
