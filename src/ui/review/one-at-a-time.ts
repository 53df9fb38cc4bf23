/**
 * The screen can show an action's effect before its reply has come, so the next action is kept, not dropped. It runs
 * only if `run` resolves to true. A repeat of the running one, as from a held key, is dropped: it could undo twice.
 */
export function oneAtATime<Task>(run: (doing: string, work: Task) => Promise<boolean>): {
  isBusy(): boolean;
  start(doing: string, work: Task): Promise<void>;
} {
  let current: string | undefined;
  let next: [string, Task] | undefined;
  async function start(doing: string, work: Task): Promise<void> {
    if (current !== undefined) {
      // An action with no words of its own only opens a dialog.
      if (!doing || doing !== current) next ??= [doing, work];
      return;
    }
    current = doing;
    const mayGoOn = await run(doing, work);
    const kept = next;
    [current, next] = [undefined, undefined];
    if (mayGoOn && kept) await start(...kept);
  }
  return { isBusy: () => current !== undefined, start };
}
