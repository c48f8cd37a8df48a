/**
 * The queue's clock: the device's, which all tabs and visits share, less the jumps that were noticed.
 * It never runs backwards, and a correction only ever holds it back, so none can end a wait early.
 */

import type { Ledger } from "./queue.js";

/** What one engine saw when it last read the clock. */
export interface Reading {
  now: number;
  steady: number;
}

/** The two clocks are rounded and slewed differently; less than this is not a jump. */
const TOLERANCE_MS = 1_000;

/** `wall` is the device's clock. `steady` cannot jump, but means nothing to another tab. */
export const readClock = (ledger: Ledger, wall: number, steady: number, last?: Reading): Reading => {
  let now = wall - ledger.skew;
  if (last) {
    const expected = Math.round(last.now + steady - last.steady);
    if (now > expected + TOLERANCE_MS) now = expected;
  }
  now = ledger.time = Math.max(now, ledger.time);
  ledger.skew = wall - now;
  return { now, steady };
};
