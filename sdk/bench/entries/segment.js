import { AnalyticsBrowser } from "@segment/analytics-next";

window.start = async (host, { batch }) => {
  const deliveryStrategy = batch && { strategy: "batching", config: { size: batch, timeout: 60_000 } };
  const integrations = {
    "Segment.io": { apiKey: "bench", apiHost: `${new URL(host).host}/v1`, protocol: "http", deliveryStrategy },
  };
  const cdnSettings = { integrations, metrics: { sampleRate: 0 } };
  const [analytics] = await AnalyticsBrowser.load({ writeKey: "bench", cdnURL: host, cdnSettings }, { integrations });
  return { track: (name, properties) => analytics.track(name, properties) };
};
