/**
 * The page's half of delivery. It keeps each event until the engine has confirmed it, and when the page
 * closes, which kills the engine, leaves the rest in a note for another tab or the next visit.
 *
 * A closing page cannot wait for IndexedDB to give it the turn. It may send only if it is the *closer*:
 * the page that last wrote its id under CLOSER_KEY. Every page does that before its engine sends, so the
 * closer's latest report cannot have been overtaken by another tab's request.
 */

import type { Stats } from "../api.js";
import { fit, fitKeepalive, postBatch } from "../batch.js";
import type { Command, Handover, Report, Setup, Tracked } from "../messages.js";
import { connect } from "./connection.js";
import { freshToken, type Identity } from "./identity.js";
import { randomId } from "./random-id.js";
import type { Shelf } from "./shelf.js";

const CLOSER_KEY = "closer";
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

export const createOutbox = (setup: Setup, shelf: Shelf, identity: () => Identity): Outbox => {
  const { limits } = setup;
  const page = randomId();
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

  const command = (fields: Omit<Command, "serial">): void => {
    send({ serial: ++serial, ...fields });
  };

  const handOver = (): void => {
    if (!granted || handedOver === seq) return;
    command({ handovers: [{ page, after: handedOver, last: seq, events: fresh }], quiet: true });
    for (const event of fresh) unconfirmed.push(event);
    handedOver = seq;
    fresh = [];
    // The site's own `pagehide` listeners may run after ours.
    if (leaving) leaveNote(0);
  };

  const notes = (): Handover[] => {
    const values = shelf.keys().map(shelf.read) as (Partial<Handover> | undefined)[];
    return values.filter((value): value is Handover => !!value?.note);
  };

  const becomeCloser = (fields?: Omit<Command, "serial">): void => {
    if (granted) shelf.write(CLOSER_KEY, page);
    sendable = undefined;
    command({ ...fields, handovers: granted ? notes() : [] });
    closerSince = serial;
  };

  /** Says whether the note was stored. Events that there is no room for are counted as dropped by its reader. */
  const leaveNote = (sent: number): boolean => {
    const at = Date.now();
    const waitMs = latest?.durable ? 0 : Math.max(0, (latest?.next_request_at ?? 0) - at);
    if (confirmed === seq && !sent && !waitMs) return true;
    const note = { key: randomId(), at, sent, waitMs };
    let events = fit(unconfirmed, limits.maxQueueEvents, limits.maxQueueBytes);
    while (!shelf.write(note.key, { page, after: confirmed, last: seq, events, note } satisfies Handover)) {
      if (!events.length) return false;
      events = events.slice(0, events.length >> 1);
    }
    return true;
  };

  const close = (): void => {
    handOver();
    leaving = true;
    if (!granted) return;
    const isCloser = shelf.read(CLOSER_KEY) === page;
    // Without IndexedDB each tab has a queue of its own, and none of it is confirmed.
    const alone = !latest?.durable;
    const candidates = sendable && (alone ? unconfirmed : isCloser && [...sendable, ...unconfirmed]);
    const batch = candidates
      ? fitKeepalive(
          candidates.filter((event) => !event.refused),
          limits,
        )
      : [];
    sendable = undefined;
    // The note comes first: it is what keeps the next page from sending while this request is in flight.
    if ((leaveNote(batch.length) || alone) && batch.length) {
      postBatch(setup.url, batch, identity().lastToken).catch(() => undefined);
    }
    if (isCloser) shelf.remove(CLOSER_KEY);
  };

  const onReport = (report: Report): void => {
    latest = report.stats;
    confirmed = Math.max(confirmed, report.confirmed);
    unconfirmed = unconfirmed.filter((event) => event.seq > confirmed);
    sendable = report.serial >= closerSince ? report.sendable : undefined;
    for (const key of report.spentNotes) shelf.remove(key);
    waiting = waiting.filter(([awaited, resolve]) => {
      if (awaited <= report.serial) resolve(report.stats);
      return awaited > report.serial;
    });
    // The notes go along, so that the engine calls the request off if a closing page has just sent.
    if (report.asking) void freshToken(identity()).then((token) => becomeCloser({ cleared: true, token }));
  };

  const sync = (flush?: boolean): Promise<Stats> => {
    handOver();
    command({ flush });
    return new Promise((resolve) => waiting.push([serial, resolve]));
  };

  const send = connect(onReport);
  command({ setup });
  addEventListener("pagehide", close);
  addEventListener("pageshow", () => {
    leaving = false;
    becomeCloser();
  });
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) becomeCloser();
    // A phone may discard a hidden page without another word.
    else setTimeout(() => void sync(true), HIDDEN_DELAY_MS);
  });
  shelf.watch((key) => {
    if (key === CLOSER_KEY ? !shelf.read(key) : notes().length) becomeCloser();
  });

  return {
    add(describe) {
      // One message carries all that a task tracked.
      if (seq++ === handedOver) queueMicrotask(handOver);
      const own = seq;
      if (unconfirmed.length + fresh.length < limits.maxQueueEvents)
        fresh.push({ seq: own, ...describe(`${page}-${own}`) });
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
};
