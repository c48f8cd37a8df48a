/**
 * When a request may start, what it carries and what its answer changes. An engine goes through
 * `reserve`, `begin` and `settle`, and may die between any two: its turn then runs out by itself.
 */

import { fit, fitKeepalive } from "../batch.js";
import type { Note, Tracked } from "../messages.js";
import { countDropped, mark, removeUpTo, type Ledger, type Moment, type Queue } from "./queue.js";

export interface Batch {
  /** The position of the first event. */
  start: number;
  events: Tracked[];
}

export interface Answer {
  /** 0 for a network error, a timeout, or a 201 that could not be read. */
  status: number;
  retryAfterMs?: number;
  /** The indexes that a 201 lists as rejected. */
  rejected?: number[];
}

/** How long a page has to clear a request, which includes fetching a token. */
const RESERVATION_MS = 10_000;

/** When the wait, and any engine's turn, will be over. */
export const opensAt = (ledger: Ledger): number => {
  return Math.max(ledger.waitUntil, ledger.turn?.until ?? 0);
};

/** When the next request starts, if nothing else happens. */
export const startsAt = ({ ledger, events }: Queue, { limits }: Moment): number => {
  if (!events[0] || ledger.stopped) return Infinity;
  const due = ledger.flushTo > ledger.head || events.length >= limits.flushAt;
  return Math.max(opensAt(ledger), due ? 0 : events[0].dueAt);
};

export const flush = ({ ledger, events }: Queue): void => {
  ledger.flushTo = ledger.head + events.length;
};

/** Takes the turn, if a request is due. */
export const reserve = (queue: Queue, owner: number, moment: Moment): boolean => {
  const due = startsAt(queue, moment) <= moment.now;
  if (due) queue.ledger.turn = { owner, until: moment.now + RESERVATION_MS };
  return due;
};

/** Gives the batch to send at once, unless the turn or the reason for it has gone since `reserve`. */
export const begin = (queue: Queue, owner: number, moment: Moment): Batch | undefined => {
  const { ledger, events } = queue;
  const { now, limits } = moment;
  if (ledger.turn?.owner !== owner) return undefined;
  ledger.turn = undefined;
  if (startsAt(queue, moment) > now) return undefined;

  const room = Math.min(limits.maxBatchEvents, (ledger.splits[0] ?? Infinity) - ledger.head);
  // An event that is too big for any batch goes alone, and the API judges it.
  const count = fit(events, room, limits.maxBatchBytes).length || 1;
  ledger.turn = { owner, until: now + unansweredWait(moment) };
  countRequest(queue, count);
  return { start: ledger.head, events: events.slice(0, count) };
};

/** The answer may be late, from a tab that was frozen while another sent the same events. */
export const settle = (queue: Queue, owner: number, batch: Batch, answer: Answer, moment: Moment): void => {
  const { ledger } = queue;
  const { counts, head } = ledger;
  const { limits } = moment;
  const { status } = answer;
  const size = batch.events.length;
  const end = batch.start + size;
  let wait = limits.spacingMs;

  if (status === 201) {
    const rejected = batch.events.filter((_, index) => batch.start + index >= head && answer.rejected?.includes(index));
    counts.rejected += rejected.length;
    counts.accepted += removeUpTo(queue, end) - rejected.length;
  } else if (status === 413 && size > 1) {
    const splits = [...ledger.splits, end - (size >> 1), end];
    ledger.splits = splits.filter((split) => split > head).sort((a, b) => a - b);
  } else if (status === 413 || status === 400) {
    countDropped(counts, status === 413 ? "too_large" : "bad_request", removeUpTo(queue, end));
  } else if (status === 401 || status === 403) {
    ledger.stopped = status;
  } else {
    wait = jittered(Math.max(limits.retryMs, Math.min(answer.retryAfterMs ?? 0, limits.maxRetryMs)), moment);
  }
  ledger.waitUntil = Math.max(ledger.waitUntil, moment.now + wait);
  if (ledger.turn?.owner === owner) ledger.turn = undefined;
};

/** What a page may send as it closes. Its own new events may follow, so an empty list is still a permission. */
export const sendableOnClose = ({ ledger, events }: Queue, { now, limits }: Moment): Tracked[] | undefined => {
  if (opensAt(ledger) > now || ledger.stopped || ledger.splits.length) return undefined;
  return fitKeepalive(events, limits);
};

/** Accounts, once, for the request and the wait that a closed page left behind. */
export const honourNote = (queue: Queue, note: Note, moment: Moment): void => {
  const { ledger } = queue;
  if (note.key in ledger.marks) return;
  mark(ledger, note.key, 0);
  const wait = note.sent ? unansweredWait(moment) : note.waitMs;
  if (wait) ledger.waitUntil = Math.max(ledger.waitUntil, Math.min(moment.now, note.at - ledger.skew) + wait);
  if (note.sent) countRequest(queue, note.sent);
};

const countRequest = (queue: Queue, size: number): void => {
  const { ledger, events } = queue;
  const carriedTo = Math.max(ledger.carriedTo, ledger.head + Math.min(size, events.length));
  ledger.counts.requests++;
  ledger.counts.carried += size;
  ledger.counts.distinct += carriedTo - Math.max(ledger.carriedTo, ledger.head);
  ledger.carriedTo = carriedTo;
  // A retry, and what did not fit, go as soon as the wait allows.
  flush(queue);
};

/** A request whose answer nobody saw may have run to its timeout, or may have failed at once. */
const unansweredWait = (moment: Moment): number => {
  const { timeoutMs, spacingMs, retryMs } = moment.limits;
  return jittered(Math.max(timeoutMs + spacingMs, retryMs), moment);
};

const jittered = (wait: number, { random, limits }: Moment): number => {
  return Math.ceil(wait * (1 + random * limits.jitter));
};
