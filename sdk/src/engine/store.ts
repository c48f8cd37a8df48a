/**
 * The queue in IndexedDB. A transaction is the lock between tabs: unlike a Web Lock, it is not held for
 * the length of a request, so a frozen tab does not keep it. A full copy stays in memory, and carries on
 * alone if storage fails.
 */

import { FORMAT_VERSION } from "../messages.js";
import { emptyQueue, type Ledger, type Queue, type Queued } from "../rules/queue.js";

const STORE = "queue";
/** Events are keyed by position, so this sorts before them all. */
const LEDGER_KEY = -1;

export interface Store {
  /** Opens the database. Without `create`, only if it exists. */
  connect(name: string, create: boolean, timeoutMs: number): Promise<void>;
  /** Runs `change` exactly once, on the latest queue, and keeps what it did. Calls must not overlap. */
  update(change: (queue: Queue) => void): Promise<void>;
  durable(): boolean;
}

export function createStore(): Store {
  const queue = emptyQueue();
  let database: IDBDatabase | undefined;

  function disconnect(): void {
    database?.close();
    database = undefined;
  }

  function transact(open: IDBDatabase, change: () => void): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const transaction = open.transaction(STORE, "readwrite");
      const rows = transaction.objectStore(STORE);
      const known = queue.ledger.head;
      const ledgerRead = rows.get(LEDGER_KEY) as IDBRequest<Ledger | undefined>;
      const newRead = rows.getAll(IDBKeyRange.lowerBound(known + queue.events.length)) as IDBRequest<Queued[]>;
      transaction.oncomplete = resolve;
      transaction.onabort = reject;
      newRead.onsuccess = () => {
        try {
          const ledger = (queue.ledger = ledgerRead.result ?? queue.ledger);
          const { head } = ledger;
          const events = (queue.events = queue.events.slice(head - known).concat(newRead.result));
          const tail = head + events.length;
          const before = withoutTime(ledger);
          change();
          for (let position = Math.max(tail, ledger.head); position < ledger.head + events.length; position++) {
            rows.put(events[position - ledger.head], position);
          }
          if (ledger.head > head) rows.delete(IDBKeyRange.bound(head, ledger.head - 1));
          // An idle tab looks in regularly, and should not wear the disk for that.
          if (events.length || withoutTime(ledger) !== before) rows.put(ledger, LEDGER_KEY);
        } catch {
          transaction.abort();
        }
      };
    });
  }

  return {
    async connect(name, create, timeoutMs) {
      database ??= await new Promise<IDBDatabase | undefined>((resolve, reject) => {
        const request = indexedDB.open(name, FORMAT_VERSION);
        request.onupgradeneeded = () => {
          if (create) request.result.createObjectStore(STORE);
          else request.transaction?.abort();
        };
        request.onsuccess = () => resolve(request.result);
        request.onerror = reject;
        // Some browsers never answer.
        setTimeout(reject, timeoutMs);
      }).then(
        (opened) => {
          if (opened) opened.onversionchange = disconnect;
          // Positions counted in memory mean nothing in the database.
          Object.assign(queue, emptyQueue());
          return opened;
        },
        () => undefined,
      );
    },

    async update(change) {
      let pending: typeof change | undefined = change;
      const changeOnce = (): void => {
        const run = pending;
        pending = undefined;
        run?.(queue);
      };
      if (database) await transact(database, changeOnce).catch(disconnect);
      changeOnce();
    },

    durable: () => !!database,
  };
}

function withoutTime(ledger: Ledger): string {
  return JSON.stringify({ ...ledger, time: 0 });
}
