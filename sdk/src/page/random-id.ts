/** 128 random bits. `crypto.randomUUID` would do, but plain HTTP pages lack it. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36).padStart(7, "0")).join("");
}
