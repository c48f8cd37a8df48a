/** Click capture. It reads no text and no field's value, and no address's query or fragment. */

/** By ARIA role, input type or tag. */
const ELEMENT_TYPES: [string, RegExp][] = [
  ["button", /^(button|submit|reset|image|summary|menuitem)$/],
  ["link", /^(a|area|link)$/],
  ["checkbox", /^((menuitem)?(checkbox|radio)|switch)$/],
  ["select", /^(select|option|combobox|listbox)$/],
  ["input", /^(input|textarea|textbox|searchbox|slider|spinbutton)$/],
  ["tab", /^tab$/],
  ["row", /^(tr|row|listitem|treeitem)$/],
  ["card", /^article$/],
];

const elementTypeOf = (element: Element): string | undefined => {
  const named = (name: string | null): string | undefined =>
    ELEMENT_TYPES.find(([, names]) => names.test(name ?? ""))?.[0];
  return (
    element.getAttribute("data-sheaf-type") ??
    named(element.getAttribute("role")) ??
    named(element.matches("input") ? element.getAttribute("type") : null) ??
    named(element.localName) ??
    (element.matches(".card") ? "card" : undefined)
  );
};

export const describeClick = (event: Event): { elementType: string; properties: object } | undefined => {
  const path = event.composedPath().filter((target) => target instanceof Element);
  if (path.some((element) => element.matches("[data-sheaf-ignore]"))) return undefined;
  for (const element of path) {
    const elementType = elementTypeOf(element);
    if (!elementType) continue;
    const link = element as HTMLAnchorElement;
    const properties = {
      tag: element.localName,
      id: element.getAttribute("id") ?? undefined,
      label: element.getAttribute("data-sheaf-label") ?? undefined,
      // Other schemes, such as mailto: and tel:, keep personal data in the path.
      href: /^http/.test(link.protocol) ? link.origin + link.pathname : undefined,
      path: location.pathname,
    };
    return { elementType, properties };
  }
  return undefined;
};
