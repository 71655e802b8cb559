// The catalog as a flat list of the tree's open rows.
const texts = new WeakMap();
const has = (text, words) => words.every((word) => text.includes(word));
const columnText = ([name, , comment]) => `${name} ${comment}`.toLowerCase();

function textsOf(table) {
  if (!texts.has(table)) texts.set(table, [`${table.key} ${table.comment}`.toLowerCase(), table.columns.map(columnText).join("\n")]);
  return texts.get(table);
}

/**
 * `folds` holds what the user opened or closed. A table that matches the filter only by its
 * columns comes after the others, open at those columns.
 */
export function rowsOf(listing, filter, folds) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [];
  for (const [schema, all] of listing.schemas) {
    const named = words.length ? all.filter((table) => has(textsOf(table)[0], words)) : all;
    const others = words.length ? all.filter((table) => !has(textsOf(table)[0], words) && has(textsOf(table).join(" "), words)) : [];
    const count = named.length + others.length;
    if (!count) continue;
    const startsOpen = words.length > 0 || listing.schemas.size <= 3 || schema === listing.defaultSchema;
    const parent = { key: `schema ${schema}`, level: 1, name: schema, path: [schema], detail: count.toLocaleString("en"), mark: "database" };
    rows.push(Object.assign(parent, { isOpen: folds.get(parent.key) ?? startsOpen }));
    if (!parent.isOpen) continue;
    for (const table of named) addTable(rows, listing, parent, table, folds, null);
    for (const table of others) addTable(rows, listing, parent, table, folds, words);
  }
  return rows;
}

function addTable(rows, listing, schema, table, folds, words) {
  const { name, comment, kind } = table;
  const key = `table ${table.key}`;
  const isOpen = folds.get(key) ?? Boolean(words);
  const parent = { key, level: 2, name, comment, table, isOpen, parent: schema, path: listing.pathOf(table), detail: comment, mark: kind === "view" ? "eye" : "table-2" };
  rows.push(parent);
  if (!isOpen) return;
  for (const column of table.columns) {
    if (words && !words.some((word) => columnText(column).includes(word))) continue;
    rows.push({ key: `${key} ${column[0]}`, level: 3, name: column[0], detail: column[1], comment: column[2], table, parent, path: [column[0]] });
  }
}
