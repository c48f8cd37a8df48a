import { flush, init, track } from "@amplitude/analytics-browser";

window.start = async (host, { batch }) => {
  await init("bench", {
    serverUrl: `${host}/amplitude`,
    autocapture: false,
    fetchRemoteConfig: false,
    remoteConfig: { fetchRemoteConfig: false },
    enableDiagnostics: false,
    ...(batch && { flushQueueSize: batch, flushIntervalMillis: 60_000 }),
  }).promise;
  return { track, flush };
};
