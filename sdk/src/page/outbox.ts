/**
 * The page's half of delivery. It keeps each event until the engine has confirmed it, and when the page
 * closes, which kills the engine, leaves the rest in a note for another tab or the next visit.
 *
 * A closing page cannot wait for IndexedDB to give it the turn. It may send only if it is the *closer*:
 * the page that last wrote its id under CLOSER_KEY. Every page does that before its engine sends, so the
 * closer's latest report cannot have been overtaken by another tab's request.
 */

import type { Stats } from "../api.js";
import { fit, KEEPALIVE_BYTES, postBatch } from "../batch.js";
import type { Command, Handover, Report, Setup, Tracked } from "../messages.js";
import { connect } from "./connection.js";
import { freshToken, type Identity } from "./identity.js";
import { randomId } from "./random-id.js";
import type { Shelf } from "./shelf.js";

const CLOSER_KEY = "closer";
const NOTE_PREFIX = "note ";
/** A page is also hidden just before it closes, and then its engine would take the turn only to die with it. */
const HIDDEN_DELAY_MS = 250;

export interface Outbox {
  /** `describe` gets the event's id, and is not called if there is no room for the event. */
  add(describe: (id: string) => Omit<Tracked, "seq">): void;
  consent(granted: boolean): void;
  /** Resolves once the engine has dealt with everything so far. */
  sync(flush?: boolean): Promise<Stats>;
  /** Events that the engine has not seen, as consent was not given yet. */
  held(): Tracked[];
  /** How many calls the engine has not seen, including those that there was no room for. */
  heldCalls(): number;
}

export function createOutbox(setup: Setup, shelf: Shelf, identity: () => Identity): Outbox {
  const { limits } = setup;
  const page = randomId();
  const send = connect(onReport);
  let granted = false;
  let leaving = false;
  let serial = 0;
  let seq = 0;
  let handedOver = 0;
  let confirmed = 0;
  let unconfirmed: Tracked[] = [];
  let fresh: Tracked[] = [];
  let waiting: [serial: number, resolve: (stats: Stats) => void][] = [];
  let latest: Stats | undefined;
  let sendable: Tracked[] | undefined;
  /** Reports older than this command say nothing about sending on close. */
  let closerSince = 0;

  function command(fields: Omit<Command, "serial">): void {
    send({ serial: ++serial, ...fields });
  }

  function handOver(): void {
    if (!granted || handedOver === seq) return;
    command({ handovers: [{ page, after: handedOver, last: seq, events: fresh }] });
    for (const event of fresh) unconfirmed.push(event);
    handedOver = seq;
    fresh = [];
    // The site's own `pagehide` listeners may run after ours.
    if (leaving) leaveNote(0);
  }

  function notes(): Handover[] {
    const found = shelf.keys().map((key) => key.startsWith(NOTE_PREFIX) && shelf.read(key)) as (Partial<Handover> | undefined)[];
    return found.filter((handover): handover is Handover => !!handover?.note && Array.isArray(handover.events));
  }

  function becomeCloser(fields?: Omit<Command, "serial">): void {
    const active = granted && !leaving;
    if (active) shelf.write(CLOSER_KEY, page);
    sendable = undefined;
    command({ ...fields, handovers: active ? notes() : [], urgent: true });
    closerSince = serial;
  }

  /** Says whether the note was stored. Events that there is no room for are counted as dropped by its reader. */
  function leaveNote(sent: number): boolean {
    const at = Date.now();
    const waitMs = latest?.durable ? 0 : Math.max(0, (latest?.next_request_at ?? 0) - at);
    if (confirmed === seq && !sent && !waitMs) return true;
    const note = { key: NOTE_PREFIX + randomId(), at, sent, waitMs };
    let events = fit(unconfirmed, limits.maxQueueEvents, limits.maxQueueBytes);
    while (!shelf.write(note.key, { page, after: confirmed, last: seq, events, note } satisfies Handover)) {
      if (!events.length) return false;
      events = events.slice(0, events.length >> 1);
    }
    return true;
  }

  function close(): void {
    handOver();
    leaving = true;
    if (!granted) return;
    const isCloser = shelf.read(CLOSER_KEY) === page;
    // Without IndexedDB each tab has a queue of its own, and this is its last chance.
    const alone = !latest?.durable;
    let batch: Tracked[] = [];
    if (sendable && (isCloser || alone)) {
      const queued = new Set(sendable.map((event) => event.json));
      const unqueued = unconfirmed.filter((event) => !event.refused && !queued.has(event.json));
      batch = fit([...sendable, ...unqueued], limits.maxBatchEvents, Math.min(limits.maxBatchBytes, KEEPALIVE_BYTES));
    }
    sendable = undefined;
    // The note comes first: it is what keeps the next page from sending while this request is in flight.
    if ((leaveNote(batch.length) || alone) && batch.length) {
      postBatch(setup.url, batch, identity().lastToken).catch(() => undefined);
    }
    if (isCloser) shelf.remove(CLOSER_KEY);
  }

  async function clear(users: (string | undefined)[]): Promise<void> {
    const current = identity();
    const token = current.token && users.includes(current.user) ? await freshToken(current) : undefined;
    // The notes go along, so that the engine calls the request off if a closing page has just sent.
    if (leaving) addEventListener("pageshow", () => void clear(users), { once: true });
    else becomeCloser({ clearance: { token } });
  }

  function onReport(report: Report): void {
    latest = report.stats;
    confirmed = Math.max(confirmed, report.confirmed);
    unconfirmed = unconfirmed.filter((event) => event.seq > confirmed);
    sendable = report.serial >= closerSince ? report.sendable : undefined;
    for (const key of report.spentNotes) shelf.remove(key);
    waiting = waiting.filter(([awaited, resolve]) => {
      if (awaited <= report.serial) resolve(report.stats);
      return awaited > report.serial;
    });
    if (report.asking) void clear(report.asking);
  }

  function sync(flush?: boolean): Promise<Stats> {
    handOver();
    command({ flush, urgent: true });
    return new Promise((resolve) => waiting.push([serial, resolve]));
  }

  command({ setup });
  addEventListener("pagehide", close);
  addEventListener("pageshow", () => {
    if (!leaving) return;
    leaving = false;
    becomeCloser();
  });
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) becomeCloser();
    // A phone may discard a hidden page without another word.
    else setTimeout(() => void sync(true), HIDDEN_DELAY_MS);
  });
  shelf.watch((key) => {
    if (key === CLOSER_KEY ? !shelf.read(key) : key.startsWith(NOTE_PREFIX) && shelf.read(key)) becomeCloser();
  });

  return {
    add(describe) {
      // One message carries all that a task tracked.
      if (seq++ === handedOver) queueMicrotask(handOver);
      const own = seq;
      if (unconfirmed.length + fresh.length < limits.maxQueueEvents) fresh.push({ seq: own, ...describe(`${page}-${own}`) });
    },

    consent(given) {
      handOver();
      granted = given;
      if (!given) {
        unconfirmed = [];
        fresh = [];
        confirmed = seq = handedOver;
      }
      becomeCloser({ consent: given });
      handOver();
    },

    sync,
    held: () => fresh,
    heldCalls: () => seq - handedOver,
  };
}
