import { flushBuffer, newTracker, trackSelfDescribingEvent } from "@snowplow/browser-tracker";

window.start = (host, { batch }) => {
  newTracker("bench", host, { appId: "bench", encodeBase64: false, ...(batch && { bufferSize: batch }) });
  return {
    flush: flushBuffer,
    track: (name, data) =>
      trackSelfDescribingEvent({ event: { schema: `iglu:com.example/${name}/jsonschema/1-0-0`, data } }),
  };
};
