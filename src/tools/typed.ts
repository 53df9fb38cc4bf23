export { readTyped, withConsent } from "../commands/typed-flags.ts";
