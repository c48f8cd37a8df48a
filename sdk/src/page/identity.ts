/** Who the events are from. The ids are shared by all tabs and visits; a token is never stored. */

import type { Token } from "../api.js";
import { attempt } from "./guard.js";
import { randomId } from "./random-id.js";
import type { Shelf } from "./shelf.js";

export const IDENTITY_KEY = "identity";
const COOKIE_SECONDS = 365 * 24 * 3600;
/** A token only lets an event clear digest items, which is not worth holding delivery up for. */
const TOKEN_TIMEOUT_MS = 5_000;

export interface Identity {
  anonymous: string;
  user?: string;
  token?: Token;
  /** The latest value of `token`, for a closing page, which cannot wait for one. */
  lastToken?: string;
}

export function storedIdentity(shelf: Shelf, cookieDomain?: string): Partial<Identity> {
  const stored = shelf.read(IDENTITY_KEY) as Partial<Identity> | undefined;
  const shared = cookieDomain && attempt(() => /(?:^|; )sheaf_id=(\w+)/.exec(document.cookie)?.[1]);
  return shared ? { ...stored, anonymous: shared } : { ...stored };
}

export function newIdentity(): Identity {
  return { anonymous: randomId() };
}

/** Without an identity, deletes the cookie. */
export function writeCookie(cookieDomain?: string, identity?: Identity): void {
  if (!cookieDomain) return;
  const lifetime = identity ? COOKIE_SECONDS : 0;
  attempt(() => {
    document.cookie = `sheaf_id=${identity?.anonymous ?? ""};domain=${cookieDomain};path=/;max-age=${lifetime};samesite=lax`;
  });
}

export function storeIdentity(shelf: Shelf, identity: Identity, cookieDomain?: string): void {
  shelf.write(IDENTITY_KEY, { anonymous: identity.anonymous, user: identity.user });
  writeCookie(cookieDomain, identity);
}

/** Never rejects: if the site's function fails or hangs, the last token that it gave stands in. */
export async function freshToken(identity: Identity): Promise<string | undefined> {
  const { token } = identity;
  const value = await new Promise((resolve, reject) => {
    setTimeout(reject, TOKEN_TIMEOUT_MS);
    Promise.resolve(typeof token === "function" ? token() : token).then(resolve, reject);
  }).catch(() => undefined);
  if (typeof value === "string") identity.lastToken = value;
  return identity.lastToken;
}
