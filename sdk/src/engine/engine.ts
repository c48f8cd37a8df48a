/**
 * Drives the rules for one page. Commands, answers and the timer all lead to `step`, which applies what
 * has come in within one transaction and then acts on the result.
 */

import type { Stats } from "../api.js";
import type { Command, Handover, Listener, Report, Setup } from "../messages.js";
import { readClock, type Reading } from "../rules/clock.js";
import { admit, purge, type Moment, type Queue } from "../rules/queue.js";
import { begin, flush, honourNote, opensAt, reserve, sendableOnClose, settle, startsAt } from "../rules/sending.js";
import type { Answer, Batch } from "../rules/sending.js";
import { deliver } from "./deliver.js";
import { createStore } from "./store.js";

/** A tab that crashes or freezes tells nobody, so every tab looks at the queue this often. */
const LOOK_EVERY_MS = 10_000;
/** A report costs main-thread time, so one confirms many events. */
const CONFIRM_EVERY_MS = 5_000;

export function startEngine(tell: Listener<Report>): Listener<Command> {
  const owner = Math.random();
  const store = createStore();
  const inbox: Command[] = [];
  const warned = new Set<string>();
  let setup: Setup;
  let steps = Promise.resolve();
  let timer: number | undefined;
  let reading: Reading | undefined;
  let granted: boolean | undefined;
  /** From `reserve` until the request is settled or called off. */
  let busy = false;
  let serial = 0;
  let confirmed = 0;
  /** Handovers that would be lost with this engine. */
  let unsafe: Handover[] = [];
  let lastReport = "";
  let lastReportAt = 0;

  function log(...words: unknown[]): void {
    if (setup.debug) console.log("sheaf:", ...words);
  }

  function warn(topic: string, detail = ""): void {
    if (setup.debug || !warned.has(topic)) console.warn("sheaf:", topic, detail);
    warned.add(topic);
  }

  function wake(answered?: [Batch, Answer]): void {
    steps = steps.then(() => step(answered)).catch((error: unknown) => warn(String(error)));
  }

  function obey(queue: Queue, command: Command, moment: Moment): void {
    serial = command.serial;
    if (command.consent !== undefined) {
      // The first grant marks a page load.
      if (granted === undefined) queue.ledger.stopped = undefined;
      granted = command.consent;
      if (!granted) purge(queue);
    }
    for (const handover of command.handovers ?? []) {
      admit(queue, handover, moment);
      if (handover.note) honourNote(queue, handover.note, moment);
      unsafe.push(handover);
      log("took", handover.last - handover.after, "queued", queue.events.length);
    }
    if (command.flush) {
      flush(queue);
      log("flush");
    }
  }

  /** Lets go of the handovers that are stored or finished with, and gives the keys of the notes among them. */
  function release({ events }: Queue): string[] {
    const spentNotes: string[] = [];
    unsafe = unsafe.filter(({ page, last, note }) => {
      if (!store.durable() && events.some((event) => event.page === page && event.seq <= last)) return true;
      if (note) spentNotes.push(note.key);
      else confirmed = last;
      return false;
    });
    return spentNotes;
  }

  async function step(answered?: [Batch, Answer]): Promise<void> {
    // A change of consent may open the database, so it starts a step of its own.
    const boundary = inbox.findIndex((command, index) => index && command.consent !== undefined);
    const commands = inbox.splice(0, boundary < 0 ? Infinity : boundary);
    const consent = commands[0]?.consent;
    if (consent !== undefined && consent !== granted) await store.connect(setup.name, consent, setup.limits.timeoutMs);

    const clearance = commands.find((command) => command.clearance)?.clearance;
    let queue!: Queue;
    let moment!: Moment;
    let batch: Batch | undefined;
    let asking: Report["asking"];
    await store.update((latest) => {
      queue = latest;
      reading = readClock(queue.ledger, Date.now(), performance.now(), reading);
      moment = { now: reading.now, random: Math.random(), limits: setup.limits };
      const { dropped } = queue.ledger.counts;
      const droppedBefore: Record<string, number> = { ...dropped };

      if (answered) settle(queue, owner, ...answered, moment);
      for (const command of commands) obey(queue, command, moment);
      if (clearance) batch = begin(queue, owner, moment);
      if (answered ?? clearance) busy = !!batch;
      if (granted && !busy && reserve(queue, owner, moment)) {
        busy = true;
        asking = queue.events.slice(0, setup.limits.maxBatchEvents).map((event) => event.user);
      }

      for (const [reason, count] of Object.entries(dropped)) {
        if (count !== droppedBefore[reason]) warn(`dropped: ${reason}`);
      }
    });

    if (batch) send(batch, clearance?.token);
    const urgent = commands.some((command) => command.urgent);
    const routine = commands.length && !asking && !clearance && !answered && !urgent;
    if (!routine || moment.now > lastReportAt + CONFIRM_EVERY_MS) report(queue, moment, asking);
    sleep(queue, moment, !!(commands.length || answered));
  }

  function send(batch: Batch, token?: string): void {
    log("sending", batch.events.length);
    void deliver(setup, batch.events, token, warn).then((answer) => {
      log("answer", answer.status || "network error");
      wake([batch, answer]);
    });
  }

  function report(queue: Queue, moment: Moment, asking: Report["asking"]): void {
    const { ledger, events } = queue;
    const stats: Stats = {
      ...ledger.counts,
      dropped: { ...ledger.counts.dropped },
      queued: events.length,
      next_request_at: opensAt(ledger) > moment.now ? opensAt(ledger) + ledger.skew : null,
      stopped: ledger.stopped ?? null,
      durable: store.durable(),
    };
    const spentNotes = release(queue);
    const sendable = busy ? undefined : sendableOnClose(queue, moment);
    const news: Report = { serial, stats, confirmed, spentNotes, sendable, asking };
    const text = JSON.stringify(news);
    if (text !== lastReport) tell(news);
    lastReport = text;
    lastReportAt = moment.now;
  }

  function sleep(queue: Queue, moment: Moment, explain: boolean): void {
    const untilStart = startsAt(queue, moment) - moment.now;
    const untilOpen = opensAt(queue.ledger) - moment.now;
    if (explain && !busy && untilStart < Infinity) log("next request in", untilStart, "ms");
    clearTimeout(timer);
    // The end of a wait matters even with nothing due: the page may send on close again.
    const delays = [untilStart, untilOpen, LOOK_EVERY_MS].filter((delay) => delay > 0);
    if (granted) timer = setTimeout(() => wake(), Math.min(...delays));
  }

  return (command) => {
    if (command.setup) setup = command.setup;
    // One step takes all that has gathered, up to a change of consent.
    if (inbox.push(command) === 1 || command.consent !== undefined) wake();
  };
}
