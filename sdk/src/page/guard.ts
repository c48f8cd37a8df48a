/** Gives undefined in place of an exception, for what the page must not see fail. */
export const attempt = <Result>(action: () => Result): Result | undefined => {
  try {
    return action();
  } catch {
    return undefined;
  }
};
