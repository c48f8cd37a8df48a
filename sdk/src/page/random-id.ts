/** 128 random bits. `crypto.randomUUID` would do, but plain HTTP pages lack it. */
export const randomId = (): string => {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
};
