// A cell is null, a boolean, a number, or the database's own text for what a number cannot hold exactly.
const NUMBER_TYPE = /^(U?(TINY|SMALL|MEDIUM|BIG|HUGE)?INT(EGER)?|BIGNUM|FLOAT|DOUBLE|REAL|DECIMAL|NUMERIC|NUMBER)\d*\b(?!.*\[)/i;
const TIME_TYPE = /^(DATE|TIMESTAMP)(?!.*(RANGE|\[\]))/i;
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(\.\d+)?\s?(?:Z|([+-]\d\d):?(\d\d)?)?)?$/;
const collator = new Intl.Collator();

export const counted = (count) => count.toLocaleString("en");

/** "number", "time" or "text". SQLite gives some columns no type, so there the values tell. */
export function kindOf(type, rows, index) {
  if (NUMBER_TYPE.test(type)) return "number";
  if (TIME_TYPE.test(type)) return "time";
  return typeof rows.find((row) => row[index] !== null)?.[index] === "number" ? "number" : "text";
}

/** The value as `units / 10 ** scale`, or null if it is not a finite number. */
export function exact(value) {
  const [, sign, whole, fraction, exponent = 0] = DECIMAL.exec(value) ?? [];
  if (sign === undefined) return null;
  const scale = fraction.length - exponent;
  return { units: BigInt(sign + whole + fraction + "0".repeat(Math.max(0, -scale))), scale: Math.max(0, scale) };
}

export const unitsAt = ({ units, scale }, finer) => (finer === scale ? units : units * 10n ** BigInt(finer - scale));

export function decimalText({ units, scale }) {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
  return (units < 0n ? "-" : "") + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

const order = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

/** The nearest float: a number's value, or a time's milliseconds. NaN if there is none. */
export function roughly(value, kind) {
  if (/^[+-]?inf(inity)?$/i.test(value)) return value.startsWith("-") ? -Infinity : Infinity;
  if (kind === "number") return value === "" ? NaN : Number(value);
  const [, day, time = "00:00", fraction = 0, hours = "+00", minutes = "00"] = MOMENT.exec(value) ?? [];
  return Date.parse(`${day}T${time}${hours}:${minutes}`) + 1000 * fraction;
}

/** What `compare` needs, worked out once for each cell. */
export const keyOf = (value, kind) => ({ value, rough: kind === "text" ? NaN : roughly(value, kind) });

/** Floats settle nearly every pair; only those that they cannot tell apart are compared digit by digit. */
export function compare(a, b) {
  if (a.value === b.value) return 0;
  const unordered = Number.isNaN(a.rough) - Number.isNaN(b.rough);
  if (unordered || order(a.rough, b.rough)) return unordered || order(a.rough, b.rough);
  if (Number.isNaN(a.rough)) return collator.compare(a.value, b.value) || order(a.value, b.value);
  const [x, y] = [a, b].map(({ value }) => exact(value) ?? exact(MOMENT.exec(value)?.[3] ?? 0));
  const scale = Math.max(x.scale, y.scale);
  return order(unitsAt(x, scale), unitsAt(y, scale));
}
