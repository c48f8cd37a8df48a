import { text } from "node:stream/consumers";
import { listen } from "../test/rig/loopback.js";

/** Serves a page with `script`, answers each vendor's requests with success, and notes which events came. */
export async function startCollector(script) {
  const received = new Set();
  const server = await listen(async (request, response) => {
    if (request.url === "/") {
      response.writeHead(200, { "content-type": "text/html" });
      response.end(`<!doctype html><link rel="icon" href="data:,"><script src="/sdk.js" data-source="web"></script>`);
    } else if (request.url === "/sdk.js") {
      response.writeHead(200, { "content-type": "text/javascript; charset=utf-8" }).end(script);
    } else {
      const markers = (await text(request)).match(/marker-\d+/g) ?? [];
      response.writeHead(request.url.startsWith("/v1/events") ? 201 : 200, { "content-type": "application/json" });
      response.end(
        JSON.stringify({ accepted: markers.length, duplicates: 0, rejected: [], code: 200, status: 1, success: true }),
      );
      for (const marker of markers) received.add(marker);
    }
  });
  return { ...server, received };
}
