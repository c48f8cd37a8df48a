// Builds dist/sdk.js. With --check, fails if that file is stale; with --package, also builds dist/index.js.

import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { minify } from "terser";

const MAX_GZIPPED_BYTES = 6_000;
const inSdk = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

async function bundle(entry, plugins = []) {
  const options = { bundle: true, write: false, format: "esm", target: "es2020", absWorkingDir: inSdk("") };
  const { outputFiles } = await build({ ...options, entryPoints: [entry], plugins });
  return outputFiles[0].text;
}

/** The engine as one function that refers to nothing outside itself, so that its text can run in a worker. */
async function selfContainedEngine() {
  const body = (await bundle("src/engine/engine.ts")).replace(/export \{\s*startEngine\s*\};\s*$/, "");
  return `(tell) => { ${body}; return startEngine(tell); }`;
}

function embedding(contents) {
  return { name: "embed-engine", setup: (hooks) => hooks.onLoad({ filter: /embedded\.ts$/ }, () => ({ contents })) };
}

async function scriptBundle(engine) {
  const module = `export const startEngine = ${engine}; export const engineSource = "" + startEngine;`;
  const code = await bundle("src/script.ts", [embedding(module)]);
  const minified = await minify(`(() => { ${code} })()`, { ecma: 2020, compress: { passes: 3 } });
  return `${minified.code}\n`;
}

/** A site's bundler may rewrite functions to use its own helpers, so here the worker's text is a literal. */
async function packageBundle(engine) {
  const { code } = await minify(`(${engine})`, { ecma: 2020, compress: { expression: true } });
  const source = JSON.stringify(code.replace(/;$/, ""));
  return bundle("src/index.ts", [embedding(`export const startEngine = ${engine}; export const engineSource = ${source};`)]);
}

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

const engine = await selfContainedEngine();
const script = await scriptBundle(engine);
const gzipped = gzipSync(script).length;
console.error(`dist/sdk.js: ${script.length} bytes, ${gzipped} gzipped`);
if (gzipped > MAX_GZIPPED_BYTES) fail(`dist/sdk.js may have ${MAX_GZIPPED_BYTES} bytes gzipped`);

if (!process.argv.includes("--check")) {
  await writeFile(inSdk("dist/sdk.js"), script);
} else if (script !== (await readFile(inSdk("dist/sdk.js"), "utf8"))) {
  fail("dist/sdk.js is stale: run `npm run build` in sdk/ and commit the result");
}
if (process.argv.includes("--package")) await writeFile(inSdk("dist/index.js"), await packageBundle(engine));
