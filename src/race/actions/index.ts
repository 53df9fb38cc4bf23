/** @deprecated */
export { act } from "../../plugin/race-actions.ts";
