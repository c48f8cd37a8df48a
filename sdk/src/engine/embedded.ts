/**
 * The engine in the two forms that a page needs. `scripts/build.js` replaces this module with one in which
 * both come from a single self-contained function, so that the bundle holds the engine once and the
 * fallback needs no `eval`.
 */

export { startEngine } from "./engine.js";

/** The text of an expression whose value is `startEngine`. */
export declare const engineSource: string;
