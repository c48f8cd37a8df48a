/** Starts the engine in a worker, or on the main thread where that is refused. */

import { engineSource, startEngine } from "../engine/embedded.js";
import type { Command, Listener, Report } from "../messages.js";

export function connect(onReport: Listener<Report>): Listener<Command> {
  /** Kept until the worker has answered, since CSP refuses a worker only after it was created. */
  let unanswered: Command[] | undefined = [];
  let send: Listener<Command>;

  function runHere(): void {
    if (!unanswered) return;
    send = startEngine(onReport);
    unanswered.forEach(send);
    unanswered = undefined;
  }

  try {
    // A worker's script must have the page's origin. A blob has, wherever the SDK came from.
    const source = `const send=(${engineSource})(report=>postMessage(report));onmessage=({data})=>send(JSON.parse(data))`;
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    const worker = new Worker(url);
    // Text crosses to a worker for less main-thread time than objects do.
    send = (command) => worker.postMessage(JSON.stringify(command));
    worker.onmessage = ({ data }: MessageEvent<Report>) => {
      unanswered = undefined;
      onReport(data);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      runHere();
    };
  } catch {
    runHere();
  }

  return (command) => {
    unanswered?.push(command);
    send(command);
  };
}
