// Values that come from outside: a site's settings, and the API's Retry-After.

import assert from "node:assert/strict";
import { test } from "node:test";
import { retryAfterMs } from "../../src/engine/deliver.ts";
import { DEFAULT_LIMITS, resolveLimits } from "../../src/settings.ts";

test("Retry-After is read as seconds or as a date, and otherwise ignored", () => {
  const wall = Date.parse("2031-03-04T09:00:00Z");
  const cases = [
    [{ "retry-after": "57702" }, 57_702_000],
    [{ "retry-after": "Tue, 04 Mar 2031 09:10:00 GMT" }, 600_000],
    [{ "retry-after": "Wed, 05 Mar 2031 09:10:00 GMT", date: "Wed, 05 Mar 2031 09:08:00 GMT" }, 120_000],
    [{ "retry-after": "soon" }, 0],
    [{}, 0],
  ];
  for (const [headers, expected] of cases)
    assert.equal(retryAfterMs(new Headers(headers), wall), expected, JSON.stringify(headers));
});

test("a setting that would turn a rule off keeps its default, with a warning", (context) => {
  const warn = context.mock.method(console, "warn", () => {});
  const limits = resolveLimits({
    flushAt: "20",
    jitter: 0,
    retryMs: 0,
    spacingMs: "1m",
    timeoutMs: -1,
    maxQueueEvents: Infinity,
  });
  assert.deepEqual(limits, { ...DEFAULT_LIMITS, flushAt: 20, jitter: 0 });
  assert.equal(warn.mock.callCount(), 4);
});
