// Each contender is a script that defines `start(host, options)`, which gives `{track, flush?}`.

import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const { dependencies } = JSON.parse(await readFile(new URL("package.json", import.meta.url), "utf8"));

/** The size leaves out chunks that load lazily, which favours the peer. */
async function bundlePeer(entry) {
  const options = {
    absWorkingDir: import.meta.dirname,
    entryPoints: [`entries/${entry}.js`],
    bundle: true,
    minify: true,
    write: false,
  };
  const whole = await build(options);
  const { outputFiles, metafile } = await build({
    ...options,
    format: "esm",
    splitting: true,
    outdir: "out",
    metafile: true,
  });
  const eager = new Set([`out/${entry}.js`]);
  for (const path of eager) {
    for (const { path: next, kind } of metafile.outputs[path].imports) if (kind === "import-statement") eager.add(next);
  }
  const chunks = outputFiles.filter((file) => [...eager].some((path) => file.path.endsWith(path)));
  return { script: whole.outputFiles[0].text, gzipped: gzipSync(chunks.map((file) => file.text).join("")).length };
}

/** A peer that can batch is also run with Sheaf's 50 events a request, and judged by its better run. */
async function peer(name, entry, { batches }) {
  const contender = { name: `${name} ${dependencies[name]}`, options: {}, ...(await bundlePeer(entry)) };
  return batches
    ? [contender, { ...contender, name: `${contender.name}, batches of 50`, options: { batch: 50 } }]
    : [contender];
}

const sdk = await readFile(new URL("../dist/sdk.js", import.meta.url), "utf8");

export const sheaf = {
  name: "Sheaf",
  options: {},
  script: `${sdk};window.start = () => sheaf`,
  gzipped: gzipSync(sdk).length,
};

/** Shows what the benchmark's own loop costs. */
export const baseline = { name: "no SDK", options: {}, script: "window.start = () => ({ track() {} })" };

export const peers = [
  ...(await peer("posthog-js", "posthog", { batches: false })),
  ...(await peer("@segment/analytics-next", "segment", { batches: true })),
  ...(await peer("@amplitude/analytics-browser", "amplitude", { batches: true })),
  ...(await peer("@snowplow/browser-tracker", "snowplow", { batches: true })),
];
