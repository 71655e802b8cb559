// Django's catalog is loaded only for a language other than English.
const catalog = globalThis.django;

const fill = (text, values) => text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);

/** Translate, and put each value in place of its `{name}`. */
export function gettext(text, values = {}) {
  return fill(catalog?.gettext(text) ?? text, values);
}

/** The same for a text that depends on `count`, which fills `{count}`. */
export function ngettext(one, many, count, values = {}) {
  const text = catalog?.ngettext(one, many, count) ?? (count === 1 ? one : many);
  return fill(text, { count: count.toLocaleString("en"), ...values });
}
