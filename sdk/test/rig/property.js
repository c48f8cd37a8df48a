import fc from "fast-check";

/** Checks a property from a fixed seed, or from SEED. A failure prints the seed and the shrunk input. */
export function check(...arbitrariesThenPredicate) {
  fc.assert(fc.property(...arbitrariesThenPredicate), { seed: Number(process.env.SEED ?? 1), numRuns: 300 });
}
