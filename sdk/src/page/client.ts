/** The public methods: they turn calls into events, under an identity and subject to consent. */

import type { Client, DropReason, Options } from "../api.js";
import type { Tracked } from "../messages.js";
import { DEFAULT_ELEMENT_TYPES, resolveLimits } from "../settings.js";
import { describeClick } from "./clicks.js";
import { attempt } from "./guard.js";
import {
  freshToken,
  IDENTITY_KEY,
  newIdentity,
  storedIdentity,
  storeIdentity,
  writeCookie,
  type Identity,
} from "./identity.js";
import { createOutbox } from "./outbox.js";
import { openShelf } from "./shelf.js";

/** Written and removed at once, to tell the other tabs. */
const WITHDRAWN_KEY = "withdrawn";

export const startClient = (options: Options): Client => {
  const { cookieDomain, elementTypes = DEFAULT_ELEMENT_TYPES } = options;
  const path = `${options.endpoint.replace(/\/+$/, "")}/v1/events?source=${encodeURIComponent(options.source)}`;
  // A worker cannot resolve a relative address.
  const url = new URL(path, document.baseURI).href;
  const name = `sheaf ${url}`;
  const shelf = openShelf(name);
  let identity = newIdentity();
  /** Undefined until the site has said. */
  let granted: boolean | undefined;
  /** Whether `reset()` was called while storage was out of bounds. */
  let wasReset = false;
  /** Counted here, since without consent not even a count is stored. */
  let withheld = 0;
  const outbox = createOutbox(
    { name, url, limits: resolveLimits(options), debug: options.debug },
    shelf,
    () => identity,
  );

  const assume = (next: Identity): void => {
    identity = next;
    if (!granted) return;
    storeIdentity(shelf, identity, cookieDomain);
    if (identity.token) void freshToken(identity);
  };

  const describe = (
    id: string,
    eventName: unknown,
    properties: unknown,
    elementType?: string,
  ): Omit<Tracked, "seq"> => {
    const at = Date.now();
    const { user, anonymous } = identity;
    const refuse = (refused: DropReason): Omit<Tracked, "seq"> => ({ at, json: "", refused });
    if (elementType && !elementTypes.includes(elementType)) return refuse("element_type_not_allowed");
    // Serialising now also keeps later changes to `properties` out of the event.
    const json = attempt(() =>
      JSON.stringify({
        id,
        name: eventName,
        anonymous_id: anonymous,
        user_id: user,
        element_type: elementType,
        properties,
      }),
    );
    return json && eventName && typeof eventName === "string" ? { at, json } : refuse("invalid_event");
  };

  const grant = (): void => {
    const provisional = identity.anonymous;
    const stored = wasReset ? {} : storedIdentity(shelf, cookieDomain);
    granted = true;
    assume({ ...identity, anonymous: stored.anonymous ?? provisional, user: identity.user ?? stored.user });
    // A returning visitor's id could not be read when these were tracked.
    for (const event of outbox.held()) event.json = event.json.replace(provisional, identity.anonymous);
    outbox.consent(true);
  };

  const withdraw = (): void => {
    granted = false;
    withheld += outbox.heldCalls();
    outbox.consent(false);
    identity = { ...identity, ...newIdentity() };
    if (shelf.read(IDENTITY_KEY)) shelf.write(WITHDRAWN_KEY, 1);
    for (const key of shelf.keys()) shelf.remove(key);
    writeCookie(cookieDomain);
  };

  const client: Client = {
    track(eventName, properties?: object | null, trackOptions?) {
      if (granted === false) withheld++;
      else outbox.add((id) => describe(id, eventName, properties ?? undefined, trackOptions?.elementType));
    },

    identify(userId: unknown, identifyOptions) {
      // Plain JavaScript callers pass numbers, which the API would reject with every later event.
      const user = typeof userId === "number" ? `${userId}` : userId;
      if (!user || typeof user !== "string") console.warn("sheaf: ignored invalid userId");
      else assume({ anonymous: identity.anonymous, user, token: identifyOptions?.token });
    },

    consent(given: unknown) {
      if (given !== true) withdraw();
      else if (!granted) grant();
    },

    reset() {
      wasReset = !granted;
      assume(newIdentity());
    },

    async flush() {
      await outbox.sync(true);
    },

    async stats() {
      const held = granted ? 0 : outbox.heldCalls();
      const stats = await outbox.sync();
      const dropped = { ...stats.dropped };
      if (withheld) dropped.no_consent = (dropped.no_consent ?? 0) + withheld;
      return { ...stats, tracked: stats.tracked + held + withheld, queued: stats.queued + held, dropped };
    },
  };

  shelf.watch((key) => {
    if (key === WITHDRAWN_KEY && granted !== false) withdraw();
    if (key !== IDENTITY_KEY || !granted) return;
    const { anonymous, user } = storedIdentity(shelf);
    // This page's token is for the user that it identified, and for no other.
    if (anonymous) identity = user === identity.user ? { ...identity, anonymous } : { anonymous, user };
  });

  if (options.clicks) {
    const capture = (event: Event): void => {
      const click = attempt(() => describeClick(event));
      if (click) client.track("click", click.properties, click);
    };
    // In the capture phase, before the site's listeners can stop the event or remove the element.
    addEventListener("click", capture, true);
  }
  // Any value counts, so that a misspelt "required" errs on the side of privacy.
  if (options.consent === undefined) grant();
  return client;
};
