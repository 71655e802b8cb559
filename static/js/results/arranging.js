// Which rows a grid shows, and in what order.
import { compare, keyOf } from "./values.js";

const CONDITION = /^(.+?)(?:\s+is\s+(not\s+)?null|\s*(<=|>=|<>|!=|=|<|>|~)\s*(.*))$/i;
const HOLDS = { "=": [0], "!=": [-1, 1], "<>": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };

const unquoted = (text) => text.replace(/^(["'`])(.*)\1$/, "$2");
const contains = (value, wanted) => value !== null && String(value).toLowerCase().includes(wanted);

/** A test of a row for `amount > 100`, `city ~ an` or `note is null`; null for any other text. */
function conditionOf(text, columns) {
  const [, name = "", not, operator, operand] = CONDITION.exec(text) ?? [];
  const column = name && columns.find((each) => each.name.toLowerCase() === unquoted(name).toLowerCase());
  if (!column) return null;
  const { index, kind } = column;
  if (!operator) return (row) => (row[index] === null) === !not;
  if (!operand) return () => true;
  if (operator === "~") return (row) => contains(row[index], unquoted(operand).toLowerCase());
  const wanted = keyOf(unquoted(operand), kind);
  const side = (value) => Math.sign(compare(keyOf(String(value), kind), wanted));
  return (row) => row[index] !== null && HOLDS[operator].includes(side(row[index]));
}

/** The rows that meet conditions joined by `and`, or else those that hold the text in any cell. */
export function filtered(rows, columns, text) {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return rows;
  const parts = text.trim().split(/\s+and\s+(?=(?:[^']*'[^']*')*[^']*$)/i);
  const conditions = parts.map((part) => conditionOf(part, columns));
  if (conditions.every(Boolean)) return rows.filter((row) => conditions.every((holds) => holds(row)));
  return rows.filter(conditionOf(text.trim(), columns) ?? ((row) => row.some((value) => contains(value, wanted))));
}

/** `direction` is 1 or -1. NULL comes last either way, and equal rows keep their order. */
export function sorted(rows, { index, kind }, direction) {
  const keys = rows.filter((row) => row[index] !== null).map((row) => Object.assign(keyOf(row[index], kind), { row }));
  keys.sort((a, b) => direction * compare(a, b));
  return keys.map((key) => key.row).concat(rows.filter((row) => row[index] === null));
}
