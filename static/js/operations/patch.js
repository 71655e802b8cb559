// Changes only what differs, so that focus, scrolling, selected text and open sections survive.

const keyOf = (node) => node.dataset?.key ?? (node.id || null);

function patchAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.matches(".switch")) old.checked = old.defaultChecked;
}

export function patchChildren(parent, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const child of [...parent.children]) {
    const key = keyOf(child);
    if (key && keys.has(key)) keyed.set(key, child);
    else if (key) child.remove();
  }
  let next = parent.firstChild;
  for (const node of wanted) {
    const key = keyOf(node);
    const old = key ? keyed.get(key) : next && !keyOf(next) && next.nodeName === node.nodeName && next;
    // Moving a node would blur it, so drop the stray text before it instead.
    while (old && next !== old && next.nodeType === Node.TEXT_NODE) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (!old) parent.insertBefore(node, next);
    else if (old === next) next = next.nextSibling;
    else parent.insertBefore(old, next);
    if (!old || old.isEqualNode(node)) continue;
    if (old instanceof Element) {
      patchAttributes(old, node);
      patchChildren(old, node);
    } else old.nodeValue = node.nodeValue;
  }
  while (next) {
    const extra = next;
    next = next.nextSibling;
    extra.remove();
  }
}
