const SPRITE = new URL("../vendor/icons.svg", import.meta.url).pathname;
const SVG = "http://www.w3.org/2000/svg";
export const IS_MAC = /Mac|iP/.test(navigator.platform);

/** Build an element. Strings among the children stay text; false or null attributes are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children);
  return node;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `${SPRITE}#${name}`);
  return svg;
}

/** Listen on the document, so that elements swapped in later are covered too. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const match = event.target.closest?.(selector);
    if (match) handle(match, event);
  });
}

/** Write this platform's key into each `data-mod`. */
export function nameModifier(within) {
  for (const key of within.querySelectorAll("[data-mod]")) key.textContent = IS_MAC ? "⌘" : "Ctrl";
}
