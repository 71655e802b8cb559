// Completes SQL from the catalog and from the statement itself.
import { autocomplete, language, sql } from "../../vendor/codemirror.js";
import { gettext } from "../i18n.js";
import { parse, sameName, Scope } from "./scope.js";

const MOST_OPTIONS = 100;
// How much of a statement is read, on each side of the cursor.
const REACH = 30_000;
const WORD = /[\p{L}\p{N}_]*$/u;
// Before the dialect's many others.
const COMMON = "select from where group by order having limit join left on and or not as case when then else end with distinct union all insert into values update set delete create table null is in between like desc over partition count sum avg min max coalesce cast ilike qualify returning using".split(" ");
const tableOptions = new WeakMap();

const option = (path, detail, info) => ({ label: path.join("."), lower: path.join(".").toLowerCase(), path, detail, info: info || undefined });
const columnsOf = ({ name, columns }, isNamed) => columns().map(([column, type, comment]) => option([column], isNamed && name ? `${name} ${type}` : type, comment));
const tableOption = (table, path) => option(path, table.kind === "view" ? gettext("view") : gettext("table"), table.comment);

function everyTable(listing) {
  if (!tableOptions.has(listing)) {
    const [near, far] = [1, 2].map((length) => listing.tables.filter((table) => listing.pathOf(table).length === length));
    const tables = (some) => some.map((table) => tableOption(table, listing.pathOf(table)));
    tableOptions.set(listing, [...tables(near), ...[...listing.schemas.keys()].map((name) => option([name], gettext("schema"))), ...tables(far)]);
  }
  return tableOptions.get(listing);
}

function statementRound({ doc }, tree, position) {
  const before = tree.topNode.childBefore(position);
  const isOpen = before && (before.to > position || doc.sliceString(before.to - 1, before.to) !== ";");
  const from = Math.max(isOpen ? before.from : position, position - REACH);
  const to = Math.min(tree.topNode.childAfter(position)?.to ?? position, position + REACH);
  return parse(doc.sliceString(from, to), from);
}

function candidates(scope, listing, { from, explicit, keywords }) {
  const before = scope.items.filter(({ to }) => to <= from);
  // The word being typed is no alias or table yet.
  delete scope.items.find((token) => token.from === from)?.name;
  const scopes = [];
  for (let each = scope; each; each = each.outer) scopes.push(each);
  const relations = scopes.flatMap((each) => each.relations);
  if (before.at(-1)?.key === ".") {
    const owner = before.at(-2)?.name;
    const tables = [...listing.schemas].flatMap(([schema, found]) => (sameName(schema, owner) ? found : []));
    const relation = !scope.wantsTable(before.at(-2)?.from) && owner && relations.find(({ name }) => sameName(name, owner));
    if (relation) return columnsOf(relation);
    const table = owner && !tables.length && listing.find(owner, before.at(-3)?.key === "." ? before.at(-4)?.name : undefined);
    return table ? columnsOf({ columns: () => table.columns }) : tables.map((found) => tableOption(found, [found.name]));
  }
  if (scope.wantsTable(from)) return [...scope.ctes.map(({ name }) => option([name], "CTE")), ...everyTable(listing)];
  if (before.at(-1)?.key === "as") return [];
  // After a name comes an alias or a keyword, which Enter must not turn into a column.
  const { name, key, items } = before.at(-1) ?? {};
  if (!explicit && (items || (name && !COMMON.includes(key)))) return keywords();
  const isOrdering = before.some(({ key }) => key === "by");
  return [
    ...relations.flatMap((relation) => columnsOf(relation, relations.length > 1)),
    ...relations.flatMap((each) => (each.name ? option([each.name], each.about || gettext("table")) : [])),
    ...(isOrdering ? columnsOf({ columns: () => scope.output }) : []),
    ...keywords(),
  ];
}

/** The whole word first, then those that begin with it, then those with a part that does. */
function best(options, typed) {
  const ranks = [[], [], []];
  for (const each of options) {
    const at = each.lower.indexOf(typed);
    const isPart = at > 0 && each.path && (each.lower.includes(`_${typed}`) || each.lower.includes(`.${typed}`) || typed.length > 2);
    if (at === 0 || isPart) ranks[at ? 2 : Number(each.lower !== typed)].push(each);
  }
  const seen = new Set();
  return ranks.flat().filter(({ label }) => seen.size < MOST_OPTIONS && !seen.has(label) && seen.add(label));
}

/** `current()` gives the task's catalog, if it has a source, and CodeMirror's dialect. */
export function sqlCompletion(current) {
  return async (context) => {
    const { catalog, dialect } = current();
    const tree = language.ensureSyntaxTree(context.state, context.pos + 1000, 20) ?? language.syntaxTree(context.state);
    const node = tree.resolveInner(context.pos, -1);
    if (/Comment|String|Number/.test(node.name) || context.matchBefore(/\$[{<[][^}>\]]*$/)) return null;
    const isQuoted = node.name === "QuotedIdentifier";
    const from = isQuoted ? node.from : context.matchBefore(WORD).from;
    const typed = context.state.sliceDoc(from + isQuoted, context.pos);
    if (isQuoted && /["`\n]/.test(typed)) return null;
    if (!typed && !context.explicit && context.state.sliceDoc(from - 1, from) !== ".") return null;
    const loading = catalog?.load();
    if (!catalog?.listing.tables.length && context.explicit) await loading;
    if (!catalog) return null;
    const { listing } = catalog;
    const keywords = () => {
      if (isQuoted || typed.length < 2) return [];
      const all = [...COMMON, ...(typed.length > 3 ? sql.keywordCompletionSource(dialect)(context)?.options.map(({ label }) => label) ?? [] : [])];
      return all.map((lower) => ({ lower, label: typed === typed.toUpperCase() ? lower.toUpperCase() : lower }));
    };
    const scope = Scope.at(statementRound(context.state, tree, context.pos), context.pos, listing);
    const found = best(candidates(scope, listing, { from, explicit: context.explicit, keywords }), typed.toLowerCase());
    const written = ({ path, label }) => path?.map((name) => (/\$[{<[]/.test(name) ? name : listing.quote(name, isQuoted))).join(".") ?? label;
    const options = found.map((each) => ({ ...each, apply: written(each) }));
    if (options.length === 1 && options[0].apply === typed && !context.explicit) return null;
    const getMatch = ({ lower }) => [lower.indexOf(typed.toLowerCase()), lower.indexOf(typed.toLowerCase()) + typed.length];
    // With the quote that the editor closed.
    const to = isQuoted && node.to === context.pos + 1 ? node.to : context.pos;
    return { from, to, options, filter: false, getMatch };
  };
}

/** After a word that is complete already, Enter is a new line. */
export function passEnter(editor) {
  const chosen = autocomplete.selectedCompletion(editor.state);
  const { head } = editor.state.selection.main;
  const typed = editor.state.sliceDoc(Math.max(0, head - 200), head).match(WORD)[0];
  if (sameName(typeof chosen?.apply === "string" ? chosen.apply : "", typed) && typed) autocomplete.closeCompletion(editor);
  return false;
}
