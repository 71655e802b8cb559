// What the panel beside a grid shows: a whole cell, or a column's statistics.
import { element } from "../dom.js";
import { gettext } from "../i18n.js";
import { compare, counted, decimalText, exact, keyOf, unitsAt } from "./values.js";

const COMMONEST = 5;
const MEAN_PLACES = 6;
const DEEPEST_INDENT = 40;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;

/** Indented token by token, because parsing would round big numbers and drop repeated keys. */
function indented(text) {
  try {
    if (typeof JSON.parse(text) !== "object") return text;
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  const pieces = text.match(JSON_TOKEN).map((token) => {
    const step = { "{": 1, "[": 1, "}": -1, "]": -1 }[token] ?? 0;
    depth += step;
    if (step > 0 || token === ",") return token + newLine();
    return step < 0 ? newLine() + token : token === ":" ? ": " : token;
  });
  return pieces.join("");
}

export function wholeCell(value) {
  if (value === null) return element("p", { class: "no-value" }, "NULL");
  if (value === "") return element("p", { class: "no-value" }, gettext("Empty text"));
  return element("pre", {}, indented(String(value)));
}

function totals(values) {
  const numbers = values.map(exact);
  if (numbers.includes(null)) return [];
  const scale = numbers.reduce((finest, number) => Math.max(finest, number.scale), 0);
  const units = numbers.reduce((sum, number) => sum + unitsAt(number, scale), 0n);
  const count = BigInt(numbers.length);
  const rounded = (2n * unitsAt({ units, scale }, scale + MEAN_PLACES) + (units < 0n ? -count : count)) / (2n * count);
  const mean = decimalText({ units: rounded, scale: scale + MEAN_PLACES }).replace(/\.?0+$/, "");
  const areFloats = scale > 0 && values.every((value) => typeof value === "number");
  const shown = (text) => (areFloats ? Number(Number(text).toPrecision(15)) : text);
  return [
    [gettext("Sum"), shown(decimalText({ units, scale }))],
    [gettext("Mean"), shown(mean)],
  ];
}

function extremes(values, kind) {
  const keys = values.map((value) => keyOf(value, kind));
  const furthest = (direction) => keys.reduce((best, key) => (direction * compare(key, best) > 0 ? key : best)).value;
  return [
    [gettext("Smallest"), furthest(-1)],
    [gettext("Largest"), furthest(1)],
  ];
}

function listed(pairs) {
  const text = (value) => (value === "" ? "''" : String(value).slice(0, 200));
  return element("dl", {}, ...pairs.flatMap(([name, value]) => [element("dt", {}, text(name)), element("dd", {}, text(value))]));
}

export function statistics(rows, { index, kind }) {
  const values = rows.map((row) => row[index]).filter((value) => value !== null);
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const facts = listed([
    [gettext("Rows"), counted(rows.length)],
    ["NULL", counted(rows.length - values.length)],
    ...(kind === "text" ? [[gettext("Empty text"), counted(counts.get("") ?? 0)]] : []),
    [gettext("Distinct"), counted(counts.size)],
    ...(values.length ? extremes([...counts.keys()], kind) : []),
    ...(values.length && kind === "number" ? totals(values) : []),
  ]);
  if (counts.size === values.length) return [facts];
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, COMMONEST);
  const heading = element("p", { class: "eyebrow" }, gettext("Most frequent"));
  return [facts, heading, listed(commonest.map(([value, count]) => [value, counted(count)]))];
}
