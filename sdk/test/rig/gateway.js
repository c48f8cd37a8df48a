// Stands in front of `sheaf dev`: records each request for events, and lets a test script its answer.

import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { listen } from "./loopback.js";

export const bundle = readFileSync(new URL("../../dist/sdk.js", import.meta.url));

/** A scripted answer that a page on another origin can read. */
export function answer(status, headers = {}, body = "{}") {
  return {
    status,
    body,
    headers: { "access-control-allow-origin": "*", "access-control-expose-headers": "*", ...headers },
  };
}

export async function startGateway(upstream) {
  const requests = [];
  /** Functions from a request to its answer, used once each. One that gives nothing lets the request through. */
  const script = [];
  let inFlight = 0;

  async function forward(request, raw) {
    const { origin, "content-type": type } = request.headers;
    const response = await fetch(upstream + request.url, {
      method: request.method,
      headers: { origin, "content-type": type },
      body: raw,
    });
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
  }

  async function handle(request, response) {
    if (request.url === "/sdk.js") return response.writeHead(200, { "content-type": "text/javascript" }).end(bundle);
    gateway.mostInFlight = Math.max(gateway.mostInFlight, ++inFlight);
    response.on("close", () => inFlight--);
    const raw = await text(request);
    const body = JSON.parse(raw);
    const record = { ...body, raw, headers: request.headers, ids: body.events.map(({ id }) => id) };
    requests.push(record);
    record.answer = (await (script.shift() ?? gateway.always)?.(record)) ?? (await forward(request, raw));
    return response.writeHead(record.answer.status, record.answer.headers).end(record.answer.body);
  }

  const gateway = {
    // A tab that closes can cut its request short.
    ...(await listen((request, response) => handle(request, response).catch(() => response.destroy()))),
    requests,
    script,
    /** Like an entry of `script`, for when that is empty. */
    always: undefined,
    mostInFlight: 0,
    sizes: () => requests.map(({ ids }) => ids.length),
    events: () => requests.flatMap(({ events }) => events),
    ids: () => [...new Set(requests.flatMap(({ ids }) => ids))],
    /** Holds the next request until the function that this gives is called, with an answer or without. */
    holdNext() {
      let release;
      const held = new Promise((resolve) => (release = resolve));
      script.push(() => held);
      return release;
    },
  };
  return gateway;
}
