/** What runs in the worker. */

import type { Command } from "../messages.js";
import { startEngine } from "./engine.js";

export const servePage = (): void => {
  const send = startEngine((report) => postMessage(report));
  onmessage = ({ data }: MessageEvent<Command>) => send(data);
};
