import { Refusal } from "../../util/errors.ts";

/** An attempt's ports, process clean-up and links all need a POSIX system. */
export function assertRacesRunHere(platform: string = process.platform): void {
  if (platform !== "win32") return;
  throw new Refusal(
    "Races, splits and isolated forks do not run on Windows. Run OpenCode in WSL 2 for those " +
      "(https://learn.microsoft.com/windows/wsl/install). Plain forks, side chats and handoffs work here.",
    "unsupported",
  );
}
