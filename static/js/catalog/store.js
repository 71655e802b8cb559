// Each source's tables, read once for both the pane and completion.
import { address } from "../ide/context.js";
import { request } from "../request.js";

const STALE_AFTER = 300_000;
const RETRY_AFTER = 15_000;
const PLAIN = { lower: /^[a-z_][a-z0-9_]*$/, upper: /^[A-Z_][A-Z0-9_]*$/, none: /^[\p{L}_][\p{L}\p{N}_]*$/u };

/** What one reading found. */
class Listing {
  constructor({ tables = [], defaultSchema = "", quotes = ['"', '"'], folds, reserved = [] } = {}) {
    Object.assign(this, { defaultSchema, quotes, plain: PLAIN[folds ?? "none"], reserved: new Set(reserved) });
    // Each column stays [name, type, comment].
    this.tables = tables.map(([schema, name, kind, comment, columns]) => ({ schema, name, kind, comment, columns, key: `${schema}.${name}` }));
    this.schemas = Map.groupBy(this.tables, ({ schema }) => schema);
    this.byName = Map.groupBy(this.tables, ({ name }) => name.toLowerCase());
  }

  /** In quotes only if it needs them. */
  quote(name, always = false) {
    const [open, close] = this.quotes;
    const isPlain = !always && this.plain.test(name) && !this.reserved.has(name.toLowerCase());
    return isPlain ? name : open + name.replaceAll(close, close + close) + close;
  }

  /** The names that a query needs to reach the table. */
  pathOf({ schema, name }) {
    return !schema || schema === this.defaultSchema ? [name] : [schema, name];
  }

  find(name, schema) {
    const named = this.byName.get(name.toLowerCase()) ?? [];
    const placed = named.filter((table) => table.schema.toLowerCase() === (schema ?? this.defaultSchema).toLowerCase());
    return placed.find((table) => table.name === name) ?? placed[0] ?? (schema ? undefined : named[0]);
  }
}

class Catalog {
  listing = new Listing();
  /** "new", "reading", "read" or "failed". */
  status = "new";
  failure = "";
  #readAt = -Infinity;
  #isChanged = false;
  #latest = null;

  constructor(id) {
    this.id = id;
  }

  /** Read it, unless that was done a moment ago. It never rejects. */
  load() {
    if (Date.now() - this.#readAt > (this.status === "failed" ? RETRY_AFTER : STALE_AFTER)) this.refresh(this.#isChanged);
    return this.#latest;
  }

  refresh(force = true) {
    [this.#readAt, this.#isChanged] = [Date.now(), false];
    const headers = force ? { "X-Refresh": "1" } : {};
    const reading = request(address(`catalog/${this.id}/`), { headers, quiet: true }).then(
      (answer) => reading === this.#latest && this.#become({ status: "read", failure: "", listing: new Listing(answer) }),
      (error) => reading === this.#latest && this.#become({ status: "failed", failure: error.message }),
    );
    this.#latest = reading;
    this.#become({ status: "reading" });
  }

  outdate() {
    [this.#readAt, this.#isChanged] = [-Infinity, true];
  }

  #become(facts) {
    Object.assign(this, facts);
    catalogs.dispatchEvent(new Event("change"));
  }
}

const known = new Map();

/** Fires `change` as a catalog is read, and `outdated` when those in view should be loaded again. */
export const catalogs = new EventTarget();

export function catalogOf(id) {
  if (!known.has(id)) known.set(id, new Catalog(id));
  return known.get(id);
}

document.addEventListener("catalog-changed", () => {
  for (const catalog of known.values()) catalog.outdate();
  catalogs.dispatchEvent(new Event("outdated"));
});
