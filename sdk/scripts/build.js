// Builds dist/sdk.js. With --check, fails if that file is stale; with --package, also builds dist/index.js.

import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { minify } from "terser";

const MAX_GZIPPED_BYTES = 6_000;

/**
 * Properties that the minifier may rename. None may be public, stored, sent to the API, or also the name
 * of something of the browser's that the SDK uses.
 */
const PRIVATE_PROPERTIES = `
  answered asking cleared confirmed connect handovers held heldCalls lastToken ledger limits read retryAfterMs
  sendable serial setup spentNotes start steady sync url update quiet queue watch write`;

const inSdk = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

async function bundle(contents, options) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: inSdk("src") },
    absWorkingDir: inSdk(""),
    bundle: true,
    write: false,
    format: "esm",
    target: "es2021",
    ...options,
  });
  return outputFiles[0].text;
}

/** One named function, whose own text is the worker's script. */
async function scriptBundle() {
  const body = await bundle(`import "./script.ts";`, { minifySyntax: true, ignoreAnnotations: true });
  const { code } = await minify(`(function sdk() { const WORKER_SOURCE = \`(\${sdk})()\`; ${body} })()`, {
    ecma: 2021,
    compress: { passes: 3, unsafe_arrows: true },
    mangle: {
      properties: { builtins: true, regex: new RegExp(`^(${PRIVATE_PROPERTIES.trim().split(/\s+/).join("|")})$`) },
    },
  });
  return `${code}\n`;
}

/** A site's bundler may rewrite functions to use its own helpers, so here the worker's script is a literal. */
async function packageBundle() {
  const worker = await bundle(`import { servePage } from "./engine/worker.ts"; servePage();`, { minify: true });
  return bundle(`export * from "./index.ts";`, { define: { WORKER_SOURCE: JSON.stringify(worker) } });
}

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

const script = await scriptBundle();
const gzipped = gzipSync(script).length;
console.error(`dist/sdk.js: ${script.length} bytes, ${gzipped} gzipped`);
if (gzipped > MAX_GZIPPED_BYTES) fail(`dist/sdk.js may have ${MAX_GZIPPED_BYTES} bytes gzipped`);

if (!process.argv.includes("--check")) {
  await writeFile(inSdk("dist/sdk.js"), script);
} else if (script !== (await readFile(inSdk("dist/sdk.js"), "utf8"))) {
  fail("dist/sdk.js is stale: run `npm run build` in sdk/ and commit the result");
}
if (process.argv.includes("--package")) await writeFile(inSdk("dist/index.js"), await packageBundle());
