import posthog from "posthog-js";

window.start = (host) => {
  posthog.init("bench", {
    api_host: host,
    advanced_disable_flags: true,
    disable_external_dependency_loading: true,
    disable_session_recording: true,
    disable_surveys: true,
    autocapture: false,
    capture_pageview: false,
    capture_pageleave: false,
    // Compression would add to its time. The next two would drop a headless browser's events, and bursts.
    disable_compression: true,
    opt_out_useragent_filter: true,
    rate_limiting: { events_per_second: 10_000, events_burst_limit: 10_000 },
  });
  return { track: (name, properties) => posthog.capture(name, properties) };
};
