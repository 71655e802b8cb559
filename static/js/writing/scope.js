// What a half-written statement can refer to at a position. It forgives whatever it cannot read.
const TOKEN = new RegExp(
  [
    /(?<skipped>--.*|\/\*[^]*?\*\/)/,
    /'(?:[^']|'')*'/,
    /(?<quoted>"(?:[^"\n]|"")*"|`(?:[^`\n]|``)*`)/,
    /(?<word>(?:[\p{L}\p{N}_]|\$\{[^}\n]*\}|\$<[^>\n]*>|\$\[[^\]\n]*\])+)/u,
    /\S/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);
const words = (text) => new Set(text.split(" "));
const BEFORE_TABLE = words("from join into update table using describe truncate");
const AFTER_FROM = words("select where group order having limit qualify window set values returning union intersect except");
const NOT_ALIASES = words("on using join left right full inner cross natural lateral asof semi anti as when for with offset fetch pivot unpivot tablesample from end");
const BRANCHES = words("union intersect except");
const DEEPEST = 40;

/** Tokens have `key` (a word or sign in lower case) and, if they could be one, a `name`. Brackets have `items`. */
export function parse(text, offset) {
  const open = [{ items: [], from: offset, to: Infinity }];
  for (const { 0: typed, index, groups } of text.matchAll(TOKEN)) {
    const [from, to] = [offset + index, offset + index + typed.length];
    const { items } = open.at(-1);
    if (groups.skipped) continue;
    if (typed === "(" && open.length < DEEPEST) open.push((items[items.length] = { key: "(", items: [], from, to: Infinity }));
    else if (typed === ")" && open.length > 1) open.pop().to = to;
    else if (groups.quoted) items.push({ key: "", name: typed.slice(1, -1).replaceAll(typed[0].repeat(2), typed[0]), from, to });
    else items.push({ key: groups.word && text[index - 1] === "." ? "" : typed.toLowerCase(), name: groups.word, from, to });
  }
  return open[0];
}

const isName = (token) => Boolean(token?.name) && !AFTER_FROM.has(token.key) && !NOT_ALIASES.has(token.key);
const namesIn = (group) => group.items.filter(({ name }) => name).map(({ name }) => [name, "", ""]);
export const sameName = (one, other) => one?.toLowerCase() === other?.toLowerCase();

/** The indexes at which a table's name is due. */
function tablePlaces(items) {
  const places = [];
  let isInFrom = false;
  items.forEach(({ key }, at) => {
    const before = items[at - 1]?.key;
    const isOtherUse = key === "from" ? before === "distinct" : key === "update" && ["do", "key", "for", "then"].includes(before);
    if (AFTER_FROM.has(key)) isInFrom = false;
    if (key === "from" && !isOtherUse) isInFrom = true;
    if ((BEFORE_TABLE.has(key) && !isOtherUse) || (key === "," && isInFrom)) places.push(at + 1);
  });
  return places;
}

export class Scope {
  constructor(items, listing, outer = null) {
    Object.assign(this, { items, listing, outer });
  }

  /** The innermost scope round a position. Of a UNION, it holds only that branch's tables. */
  static at(root, position, listing) {
    let scope = null;
    for (let group = root; group; ) {
      const { items } = group;
      const cuts = items.flatMap(({ key, to }, at) => (BRANCHES.has(key) && items[at - 1]?.key !== "*" ? [{ at, to }] : []));
      const [start, end] = [cuts.findLast(({ to }) => to <= position), cuts.find(({ to }) => to > position)];
      if (start) scope = new Scope(items.slice(0, items.findIndex(({ key }) => key === "select")), listing, scope);
      scope = new Scope(items.slice(start?.at, end?.at), listing, scope);
      group = items.find((item) => item.items && item.from < position && position < item.to);
    }
    return scope;
  }

  /** Its own common table expressions and those further out, each as {name, columns()}. */
  get ctes() {
    const own = this.items.flatMap((token, at) => {
      if (!token.name || !["with", "recursive", ","].includes(this.items[at - 1]?.key)) return [];
      const rest = this.items.slice(at + 1, at + 6).filter(({ key }) => key !== "not" && key !== "materialized");
      const listed = rest[0]?.items && rest.shift();
      if (rest[0]?.key !== "as" || !rest[1]?.items) return [];
      // It sees only those before it, so one that shadows a table reads that table.
      const earlier = new Scope(this.items.slice(0, at), this.listing, this.outer);
      return { name: token.name, columns: () => (listed ? namesIn(listed) : earlier.#outputOf(rest[1])) };
    });
    return [...own, ...(this.outer?.ctes ?? [])];
  }

  /** What it reads or writes, each as {name, about, columns()}. */
  get relations() {
    return tablePlaces(this.items).flatMap((at) => this.#relation(at) ?? []);
  }

  /** Whether a table's name goes after the token that ends at or before the position. */
  wantsTable(position) {
    const isCall = this.outer && !this.items.some(({ key }) => key === "select" || key === "join") && this.items[0]?.key !== "from";
    return !isCall && tablePlaces(this.items).includes(this.items.filter(({ to }) => to <= position).length);
  }

  /** The columns that its SELECT gives. */
  get output() {
    const start = this.items.findIndex(({ key }) => key === "select");
    if (start < 0) return this.relations.flatMap(({ columns }) => columns());
    const rest = this.items.slice(start + 1);
    const end = rest.findIndex(({ key }) => key === "from" || AFTER_FROM.has(key));
    const list = rest.slice(0, end < 0 ? undefined : end);
    return list.flatMap((token, at) => {
      if (at + 1 < list.length && list[at + 1].key !== ",") return [];
      if (token.key !== "*") return isName(token) && !/^\d/.test(token.key) ? [[token.name, "", ""]] : [];
      const owner = list[at - 1]?.key === "." && list[at - 2]?.name;
      return this.relations.filter(({ name }) => !owner || sameName(name, owner)).flatMap(({ columns }) => columns());
    });
  }

  #outputOf(group) {
    const end = group.items.findIndex(({ key }) => key === "union");
    return new Scope(group.items.slice(0, end < 0 ? undefined : end), this.listing, this).output;
  }

  #relation(start) {
    const { items } = this;
    let at = start + (items[start]?.key === "lateral" ? 1 : 0);
    const group = items[at]?.items && items[at++];
    const path = [];
    while (!group && isName(items[at]) && (!path.length || items[at - 1].key === ".")) {
      path.push(items[at++].name);
      if (items[at]?.key === ".") at++;
    }
    if (!group && !path.length) return null;
    if (items[at]?.items && items[start - 1].key !== "into") at++;
    if (items[at]?.key === "as") at++;
    const alias = isName(items[at]) ? items[at].name : undefined;
    const renamed = alias && items[at + 1]?.items && items[at + 1];
    const columns = () => {
      if (renamed || group) return renamed ? namesIn(renamed) : this.#outputOf(group);
      const cte = path.length === 1 && this.ctes.find(({ name }) => sameName(name, path[0]));
      return cte ? cte.columns() : (this.listing.find(path.at(-1), path.at(-2))?.columns ?? []);
    };
    return { name: alias ?? path.at(-1), about: alias ? path.join(".") : "", columns };
  }
}
