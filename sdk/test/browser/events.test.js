// What an event holds, and what becomes of a bad one.

import assert from "node:assert/strict";
import { assertHas, scenario } from "../rig/scenario.js";
import { until } from "../rig/until.js";

const click = (tab, selector) => tab.page.locator(selector).dispatchEvent("click");

scenario(
  "of 22 events, the 12 of a type that the API does not allow are rejected by index and not retried",
  { attributes: 'data-element-types="button, div"' },
  async (world) => {
    const tab = await world.open();
    const types = Array.from({ length: 22 }, (_, n) => (n % 2 && n < 20 ? "button" : "div"));
    await tab.page.evaluate(
      (types) => types.forEach((elementType) => sheaf.track("click", {}, { elementType })),
      types,
    );
    await world.deliver(tab);
    await world.pass(600_000);

    const { rejected } = JSON.parse(world.gateway.requests[0].answer.body);
    assert.deepEqual(
      rejected.map(({ index }) => index),
      types.flatMap((type, index) => (type === "div" ? [index] : [])),
    );
    assertHas(await tab.stats(), { requests: 1, accepted: 10, rejected: 12, queued: 0 });
    assert.ok(world.logs.some((line) => line.startsWith("sheaf: rejected: element_type_not_allowed")));
    await world.assertStored(10);
  },
);

scenario("half a surrogate pair in one of 400 events spares the other 399", {}, async (world) => {
  const tab = await world.open();
  await tab.page.evaluate(() => {
    for (let n = 0; n < 400; n++) sheaf.track("typed", { text: "😀".slice(0, n === 123 ? 1 : 2) });
  });
  await world.answers(1);
  assertHas(await tab.stats(), { requests: 1, accepted: 399, rejected: 1 });
  await world.assertStored(399);
});

scenario("bad arguments throw nothing and are counted", {}, async (world) => {
  const tab = await world.open();
  await tab.page.evaluate(() => {
    const cycle = {};
    cycle.self = cycle;
    sheaf.track();
    sheaf.track(42);
    sheaf.track("cycle", cycle);
    sheaf.track("bigint", { n: 1n });
    sheaf.track("getter", {
      get broken() {
        throw new Error("broken");
      },
    });
    sheaf.identify({}, null);
    const properties = {
      step: 1,
      callback() {},
      toJSON: () => (sheaf.track("nested", null, null), { step: properties.step }),
    };
    sheaf.track("fine", properties);
    properties.step = 2;
  });
  await world.deliver(tab);

  assertHas(await tab.stats(), { tracked: 7, accepted: 2, dropped: { invalid_event: 5 } });
  assert.deepEqual(world.gateway.events().find(({ name }) => name === "fine").properties, { step: 1 });
});

const CLICKABLE = [
  ["card", '<div data-sheaf-type="card"><p><b id="ID">x</b></p></div>'],
  ["card", '<div class="wide card"><span id="ID">x</span></div>'],
  ["card", '<article id="ID">x</article>'],
  ["row", '<table><tr><td id="ID">x</td></tr></table>'],
  ["row", '<div role="row"><div role="cell" id="ID">x</div></div>'],
  ["button", '<table><tr><td><button onclick="event.stopPropagation()"><svg id="ID"></svg></button></td></tr></table>'],
  ["button", '<input type="submit" id="ID">'],
  ["button", '<div><template shadowrootmode="open"><button id="ID">x</button></template></div>'],
  ["tab", '<button role="tab" id="ID">x</button>'],
  ["link", '<a href="#x" id="ID">x</a>'],
  ["checkbox", '<input type="checkbox" id="ID">'],
  ["select", '<select id="ID"></select>'],
  ["input", '<input type="email" id="ID">'],
  [undefined, '<p id="ID">x</p>'],
  [undefined, '<div data-sheaf-ignore><button id="ID">x</button></div>'],
  [undefined, '<div data-sheaf-type="banner" id="ID">x</div>'],
];

scenario(
  "clicks are typed by attribute, role and tag, and a type that is not allowed is stopped",
  {
    attributes: "data-clicks",
    body: CLICKABLE.map(([, html], index) => html.replace("ID", `target${index}`)).join(""),
  },
  async (world) => {
    const tab = await world.open();
    for (const index of CLICKABLE.keys()) await click(tab, `#target${index}`);
    await world.deliver(tab);

    const stored = await Promise.all(world.gateway.ids().map(world.dev.storedEvent));
    assert.deepEqual(
      stored.map((event) => [event.name, event.element_type]),
      CLICKABLE.filter(([type]) => type).map(([type]) => ["click", type]),
    );
    assertHas(await tab.stats(), { rejected: 0, dropped: { element_type_not_allowed: 1 } });
  },
);

scenario("clicks are not captured unless asked for", { body: "<button>x</button>" }, async (world) => {
  const tab = await world.open();
  await click(tab, "button");
  assertHas(await tab.stats(), { tracked: 0 });
});

scenario(
  "a click on /callback?code=S1#token=S2 keeps neither value, nor anything typed",
  {
    attributes: "data-clicks",
    headers: { "referrer-policy": "unsafe-url" },
    body: `<div onclick="event.preventDefault()">
    <a id="next" data-sheaf-label="Next" href="//user:SECRET@127.0.0.1/next?code=SECRET#SECRET">x</a>
    <a id="self" href="">x</a> <a id="mail" href="mailto:SECRET@example.com">x</a>
    <input> <div role="textbox" contenteditable></div></div>`,
  },
  async (world) => {
    const tab = await world.open("/callback?code=S1#token=S2");
    for (const field of ["input", "[role=textbox]"]) await tab.page.fill(field, "SECRET");
    for (const target of ["#next", "#self", "#mail", "input", "[role=textbox]"]) await click(tab, target);
    assertHas(await tab.stats(), { queued: 5 });
    const queued = await tab.storage();
    // The request that a closing page sends is the one that could carry its address as the referrer.
    await tab.page.goto("about:blank");
    await until(() => world.gateway.requests[0]?.answer);
    const [{ raw, headers }] = world.gateway.requests;

    const stored = await Promise.all(world.gateway.ids().map(world.dev.storedEvent));
    assert.deepEqual(stored[0].properties, {
      tag: "a",
      id: "next",
      label: "Next",
      href: "http://127.0.0.1/next",
      path: "/callback",
    });
    assert.doesNotMatch(JSON.stringify([queued, raw, headers, stored]), /S1|S2|SECRET/);
  },
);
