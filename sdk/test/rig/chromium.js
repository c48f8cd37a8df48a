import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).flatMap((dir) =>
    ["chromium", "chromium-browser"].map((name) => join(dir, name)),
  );
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH: install it, or set CHROMIUM to its executable");
  return found;
}

/** A browser in which `*.localhost` is loopback and no other name resolves. */
export function launchChromium() {
  return chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-proxy-server",
      "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}
