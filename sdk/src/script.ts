/** The script tag: options come from its attributes, and earlier calls from `window.sheafQueue`. */

import type { Client, Options } from "./api.js";
import { startClient } from "./page/client.js";
import { attempt } from "./page/guard.js";

type Call = [method: keyof Client, ...args: unknown[]];

declare const window: { sheaf?: Partial<Client>; sheafQueue?: Call[] };

function isOn(attribute?: string): boolean {
  return attribute !== undefined && attribute !== "false";
}

function install({ dataset, src }: HTMLScriptElement): void {
  if (!dataset.source) throw new Error("data-source is missing");
  const client = startClient({
    ...dataset,
    endpoint: dataset.endpoint ?? new URL(src).origin,
    clicks: isOn(dataset.clicks),
    debug: isOn(dataset.debug),
    elementTypes: dataset.elementTypes?.split(/[\s,]+/),
  } as Options);
  window.sheaf = client;

  const run = (call: Call): unknown => attempt(() => (client[call[0]] as (...args: unknown[]) => unknown)(...call.slice(1)));
  const queue = (window.sheafQueue ??= []);
  // Code that pushes need not know whether the script has loaded.
  queue.push = (...calls) => calls.map(run).length;
  queue.splice(0).forEach(run);
}

try {
  // A second copy of the tag would capture each click twice.
  if (!window.sheaf?.stats) install(document.currentScript as HTMLScriptElement);
} catch (error) {
  console.warn("sheaf:", error);
}
