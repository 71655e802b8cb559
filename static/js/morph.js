const keyOf = (node) => node.dataset?.key;

/**
 * Change `old` to match `fresh` in place, so that focus, ticks and scrolling survive.
 * Children are matched by `data-key`, else by position; one with `data-keep` is left as it is.
 */
export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  if (old.open) fresh.open = true;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const wanted = new Set([...fresh.children].map(keyOf));
  const keyed = new Map();
  for (const child of [...old.children].filter(keyOf)) {
    if (wanted.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }
  let next = old.firstChild;
  const dropUntil = (end) => {
    while (next !== end) {
      const passed = next;
      next = next.nextSibling;
      keyed.delete(keyOf(passed));
      passed.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const match = keyOf(child) ? keyed.get(keyOf(child)) : next && !keyOf(next) && next;
    if (match && match.nodeName === child.nodeName) {
      dropUntil(match);
      next = match.nextSibling;
      morph(match, child);
    } else {
      old.insertBefore(child, next);
    }
  }
  dropUntil(null);
}
