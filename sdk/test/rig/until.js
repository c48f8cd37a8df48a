import { setTimeout as sleep } from "node:timers/promises";

/** Far longer than anything takes, so that a loaded machine fails no test. */
const PATIENCE_MS = 90_000;

/** Resolves to the first truthy value of `condition`. */
export async function until(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
    await sleep(20);
  }
}
