import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { readClock } from "../../src/rules/clock.ts";
import { emptyQueue } from "../../src/rules/queue.ts";
import { check } from "../rig/property.js";

const START = 1_900_000_000_000;
const DAY_MS = 86_400_000;

test("however the device's clock jumps, a tab's time never goes back, and never outruns real time", () => {
  const step = fc.record({ elapsed: fc.nat(10_000), jump: fc.constantFrom(0, 0, 0, DAY_MS, -DAY_MS, 30_000, -30_000) });
  check(fc.array(step, { size: "max", maxLength: 60 }), (steps) => {
    const { ledger } = emptyQueue();
    let [wall, steady, jumps] = [START, 0, 0];
    let reading = readClock(ledger, wall, steady);
    for (const { elapsed, jump } of steps) {
      const last = reading;
      reading = readClock(ledger, (wall += elapsed + jump), (steady += elapsed), last);
      if (jump < 0) jumps++;
      assert.ok(reading.now >= last.now && reading.now <= START + steady);
      // A jump back costs the time since the last reading, and no more.
      assert.ok(reading.now >= START + steady - jumps * 10_000);
    }
  });
});

test("two tabs that see the same jump correct it once", () => {
  const { ledger } = emptyQueue();
  const first = readClock(ledger, START, 0);
  const second = readClock(ledger, START, 500);
  assert.equal(readClock(ledger, START + DAY_MS + 2_000, 2_000, first).now, START + 2_000);
  assert.equal(readClock(ledger, START + DAY_MS + 3_000, 3_500, second).now, START + 3_000);
});

test("a visit after the clock was put back goes on from the last time seen", () => {
  const { ledger } = emptyQueue();
  readClock(ledger, START, 0);
  assert.equal(readClock(ledger, START - DAY_MS, 0).now, START);
  assert.equal(readClock(ledger, START - DAY_MS + 5_000, 0).now, START + 5_000);
});
