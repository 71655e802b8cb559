// A table's definition while it is edited. The key and the event time follow their fields' names.
const GROUPS = ["joins", "fields", "grain", "metrics"];
const PART = /\s*(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+))\s*(?:\.|$)/g;

export const nameParts = (text = "") => [...text.matchAll(PART)].map(([, double, back, bare]) => double?.replaceAll('""', '"') ?? back?.replaceAll("``", "`") ?? bare.trim());
export const sameName = (one = "", other = "") => one.toLowerCase() === other.toLowerCase();

export class Model {
  constructor(definition) {
    const table = (this.table = structuredClone(definition));
    for (const group of GROUPS) table[group] ??= [];
    // A name that is no field's stays until the key is next changed, so that its problem shows.
    this.key = (table.key ?? []).map((name) => table.fields.find((field) => field.name === name) ?? { name });
    this.followEventTime();
  }

  get isSummary() {
    return this.table.kind === "summary";
  }

  /** What is saved: only the parts that this kind has. */
  get definition() {
    const { kind, name, description, fields, from, alias, joins, filter, event_time, grain, metrics } = this.table;
    if (this.isSummary) return { kind, name, description, grain, metrics, fields: this.rows("fields") };
    const key = this.key.map((field) => field.name);
    return { kind, name, description, from, alias, joins, filter, key, fields, event_time: kind === "fact" ? event_time : undefined };
  }

  /** Each source table, with the name that expressions call it by. */
  get sources() {
    const named = [{ table: this.table.from, alias: this.table.alias }, ...this.table.joins];
    return named.map(({ table = "", alias }) => ({ table, alias: alias || nameParts(table).at(-1) }));
  }

  rows(group) {
    const rows = this.table[group];
    return this.isSummary && group === "fields" ? rows.filter(({ attached }) => attached) : rows;
  }

  followEventTime() {
    this.eventField = this.table.fields.find(({ name }) => name && name === this.table.event_time);
  }

  renamed(field) {
    if (field === this.eventField) this.table.event_time = field.name;
  }

  setKey(field, isKey) {
    this.key = this.key.filter((each) => each !== field && this.table.fields.includes(each));
    if (isKey) this.key.push(field);
  }

  /** This and `remove` return how to undo them, leaving later edits alone. */
  become(kind) {
    const old = this.table.kind;
    this.table.kind = kind;
    return () => (this.table.kind = old);
  }

  remove(group, row) {
    const [at, inKey] = [this.table[group].indexOf(row), this.key.indexOf(row)];
    this.table[group].splice(at, 1);
    if (inKey >= 0) this.key.splice(inKey, 1);
    return () => {
      this.table[group].splice(at, 0, row);
      if (inKey >= 0) this.key.splice(inKey, 0, row);
    };
  }

  move(group, row, by) {
    const [rows, shown] = [this.table[group], this.rows(group)];
    const other = shown[shown.indexOf(row) + by];
    if (!other) return;
    const [from, to] = [rows.indexOf(row), rows.indexOf(other)];
    [rows[from], rows[to]] = [other, row];
  }

  isTaken(name) {
    const groups = this.isSummary ? ["grain", "metrics", "fields"] : ["fields"];
    return sameName(name, "ds") || groups.some((group) => this.rows(group).some((row) => sameName(row.name, name)));
  }

  freeName(wanted) {
    let name = wanted;
    for (let number = 2; this.isTaken(name); number++) name = `${wanted}_${number}`;
    return name;
  }
}
