/**
 * Runs in a page or a worker, and stops its time: timers fire only in `stillClock.fire()`. A worker asks
 * `url` for the time at each reading, so that all tabs see it move at the same instant, as they would.
 */
export function installStillClock(url, initial) {
  const timers = new Map();
  let time = initial;
  let nextId = 1;

  function read() {
    if (typeof document !== "undefined") return time;
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.send();
    return JSON.parse(request.responseText);
  }

  function schedule(callback, delay, every) {
    timers.set(nextId, { callback, at: read().steady + delay, every });
    return nextId++;
  }

  Date.now = () => read().wall;
  performance.now = () => read().steady;
  globalThis.setTimeout = (callback, delay = 0) => schedule(callback, delay);
  globalThis.setInterval = (callback, every) => schedule(callback, every, every);
  globalThis.clearTimeout = (id) => timers.delete(id);
  globalThis.stillClock = {
    fire(now) {
      time = now;
      for (const [id, timer] of [...timers]) {
        if (timer.at > now.steady) continue;
        if (timer.every) timer.at = now.steady + timer.every;
        else timers.delete(id);
        timer.callback();
      }
    },
  };
}

/** Runs in a page, and makes its workers run `prelude` before their own script. */
export function prependToWorkers(prelude) {
  globalThis.Blob = class extends Blob {
    constructor(parts, options) {
      super([prelude, ...parts], options);
    }
  };
}
