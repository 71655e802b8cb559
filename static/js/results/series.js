// From rows and a choice of columns to what a chart draws.
import { gettext } from "../i18n.js";
import { compare, counted, keyOf, roughly } from "./values.js";

const MOST_MARKS = { bar: 200, line: 10_000, scatter: 10_000, pie: 12 };
const MOST_SERIES = 10;
const GUESSED_SERIES = 3;
const IDENTIFIER = /(^|_)(id|key|no|code)$/i;
const PERIOD = /^(year|quarter|month|week|day|hour|dt|ds|date)$/i;

const labelOf = (value) => String(value ?? "NULL").slice(0, 80);
const isPeriod = ({ name, kind }) => kind === "time" || PERIOD.test(name);

function numberOf(value) {
  const number = value === null ? NaN : roughly(value, "number");
  return Number.isFinite(number) ? number : null;
}

/** `x` and `split` are columns or undefined, and `values` a list of columns. */
export function guess(columns, wantedType) {
  const numbers = columns.filter(({ kind }) => kind === "number");
  const measures = numbers.filter((column) => !IDENTIFIER.test(column.name) && !isPeriod(column));
  const [period, text] = [columns.find(isPeriod), columns.find(({ kind }) => kind === "text")];
  const type = wantedType ?? (period ? "line" : "bar");
  const spare = numbers.length > 1 ? (numbers.find((column) => !measures.includes(column)) ?? numbers[0]) : undefined;
  const firstChoice = { line: period ?? text, scatter: measures.length > 1 ? measures[0] : undefined, bar: text ?? period, pie: text ?? period };
  const x = firstChoice[type] ?? spare;
  const values = (measures.length ? measures : numbers).filter((column) => column !== x);
  const split = type === "line" && x === period && text !== x ? text : undefined;
  return { type, x, split, values: values.slice(0, split || type === "pie" || type === "scatter" ? 1 : GUESSED_SERIES) };
}

/** Each series with the rows and the column that it is drawn from. */
function seriesOf(rows, { type, values, split }, notes) {
  const groups = split && type !== "pie" ? [...Map.groupBy(rows, (row) => row[split.index])] : [[undefined, rows]];
  const all = groups.flatMap(([group, own]) =>
    values.map((column) => {
      const names = group === undefined ? [column.name] : [labelOf(group), ...(values.length > 1 ? [column.name] : [])];
      return { label: names.join(" · "), rows: own, index: column.index };
    }),
  );
  const most = type === "pie" ? 1 : MOST_SERIES;
  if (all.length > most) notes.push(gettext("Only {shown} of {total} series are drawn.", { shown: most, total: counted(all.length) }));
  return all.slice(0, most);
}

function points(rows, choice, placeOf, notes) {
  const drawn = rows.slice(0, MOST_MARKS.scatter);
  if (drawn.length < rows.length) {
    notes.push(gettext("Only the first {shown} of {total} rows are drawn.", { shown: counted(drawn.length), total: counted(rows.length) }));
  }
  const datasets = seriesOf(drawn, choice, notes).map(({ label, rows: own, index }) => ({
    label,
    data: own.map((row) => ({ x: numberOf(placeOf(row)), y: numberOf(row[index]) })).filter(({ x, y }) => x !== null && y !== null),
  }));
  return { datasets };
}

function slices(labels, [{ label, data }], notes) {
  const parts = labels.map((place, at) => [labelOf(place), data[at]]).filter(([, size]) => size > 0);
  if (data.some((size) => size < 0)) notes.push(gettext("Values below zero are not drawn."));
  parts.sort((a, b) => b[1] - a[1]);
  if (parts.length > MOST_MARKS.pie) {
    const rest = parts.splice(MOST_MARKS.pie - 1);
    parts.push([gettext("{count} others", { count: counted(rest.length) }), rest.reduce((sum, [, size]) => sum + size, 0)]);
  }
  return { labels: parts.map(([name]) => name), datasets: [{ label, data: parts.map(([, size]) => size) }] };
}

function categories(rows, choice, placeOf, notes) {
  const { type, x } = choice;
  let places = [...new Set(rows.map(placeOf))];
  if (type === "line" && x && x.kind !== "text") {
    places = places.map((place) => keyOf(place ?? "", x.kind)).sort(compare).map(({ value }) => (value === "" ? null : value));
  }
  if (type !== "pie" && places.length > MOST_MARKS[type]) {
    const sizes = { shown: counted(MOST_MARKS[type]), total: counted(places.length) };
    notes.push(gettext("Only the first {shown} of {total} values on the axis are drawn.", sizes));
    places.length = MOST_MARKS[type];
  }
  let added = false;
  const datasets = seriesOf(rows, choice, notes).map(({ label, rows: own, index }) => {
    const sums = new Map();
    for (const row of own) {
      const [place, number] = [placeOf(row), numberOf(row[index])];
      if (number === null) continue;
      added ||= sums.has(place);
      sums.set(place, (sums.get(place) ?? 0) + number);
    }
    return { label, data: places.map((place) => sums.get(place) ?? null) };
  });
  if (added) notes.push(gettext("Rows with the same {name} are added up.", { name: x.name }));
  return type === "pie" ? slices(places, datasets, notes) : { labels: places.map(labelOf), datasets };
}

/** Chart.js data, and sentences on whatever is left out or added up. */
export function plot(rows, choice) {
  const notes = [];
  const numbering = choice.x ? null : new Map(rows.map((row, at) => [row, at + 1]));
  const placeOf = (row) => (numbering ? numbering.get(row) : row[choice.x.index]);
  return { data: (choice.type === "scatter" ? points : categories)(rows, choice, placeOf, notes), notes };
}
