// The controls of each kind of step. `facts` are what the editor knows: see DataflowEditor's #facts.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { JOINS, KINDS, MODES } from "./kinds.js";
import { variablesOf } from "./variables.js";

const FAMILY_ICONS = { number: "hash", text: "type", time: "calendar" };
const MODE_HELP = {
  result: gettext("Nothing is written. The rows show in the run, and can set variables."),
  replace: gettext("A new table takes the old one’s place, with these columns. Indexes and grants go with the old one."),
  refill: gettext("The table stays, with its indexes, grants and views. Only its rows are replaced."),
  append: gettext("Each run adds its rows, and so does a rerun."),
};

const namesOf = (columns = []) => columns.map(([name]) => name);
const help = (words) => element("p", { class: "help" }, words);
const grid = (...ticks) => element("div", { class: "step-ticks" }, ...ticks);

function tableBox(form, facts) {
  const list = element("datalist", { id: `tables-of-${form.host.tab.item.id}` }, ...facts.tables.map((value) => element("option", { value })));
  const field = form.field(gettext("Table"), form.text("table", { class: "mono", list: list.id, placeholder: "schema.table" }));
  field.append(list);
  return field;
}

/** Ticks for a list of column names. One that the input has lost stays, to be unticked. */
function columnTicks(form, path, legend, columns, hint) {
  const chosen = () => form.get(path) ?? [];
  const ticks = [...new Set([...namesOf(columns), ...chosen()])].map((name) =>
    form.tick(`${path}:${name}`, name, chosen().includes(name), (on) => form.set(path, on ? [...chosen(), name] : chosen().filter((each) => each !== name))),
  );
  return form.group(path, legend, grid(...ticks), help(hint));
}

function allOrNone(form, all) {
  const choose = (columns) => () => {
    form.set("columns", columns);
    form.draw();
  };
  return element("div", { class: "row" }, form.button("all", gettext("All"), "check-check", choose(all)), form.button("none", gettext("None"), "x", choose([])));
}

function formulas(form, legend, example, hint) {
  return form.list("columns", { legend, add: gettext("Add a column"), blank: { name: "", expression: "" }, help: hint }, (path, number) => [
    form.text(`${path}.name`, { class: "mono step-name", placeholder: gettext("Name") })(gettext("Name of column {number}", { number })),
    "=",
    form.expression(`${path}.expression`, example)(gettext("Expression of column {number}", { number })),
  ]);
}

function order(form, legend, columns) {
  const directions = [[false, gettext("Ascending")], [true, gettext("Descending")]];
  return form.list("order", { legend, add: gettext("Add a sort column"), blank: { column: "" } }, (path, number) => [
    form.select(`${path}.column`, namesOf(columns))(gettext("Sort column {number}", { number })),
    form.select(`${path}.descending`, directions, { initial: false })(gettext("Direction {number}", { number })),
  ]);
}

function knownColumns(columns = []) {
  const chips = columns.map(([name, family]) => element("span", { class: "chip mono" }, FAMILY_ICONS[family] ? icon(FAMILY_ICONS[family]) : "", name));
  return element("div", { class: "step-columns", role: "group", tabindex: 0, "aria-label": gettext("The input’s columns"), hidden: !chips.length }, ...chips);
}

function input(form, step, facts) {
  const stored = () => form.get("columns") ?? [];
  const offered = facts.offered.columns ?? [];
  const all = [...offered, ...stored().filter(({ name }) => !offered.some((column) => column.name === name))];
  const ticks = all.map((column) => {
    const isTicked = (name) => stored().some((each) => each.name === name);
    const choose = (on) => form.set("columns", all.filter(({ name }) => (name === column.name ? on : isTicked(name))));
    const tick = form.tick(`columns:${column.name}`, column.name, isTicked(column.name), choose);
    const isGone = offered.length && !offered.includes(column);
    tick.append(element("span", { class: `small truncate ${isGone ? "text-danger" : "muted"}` }, isGone ? gettext("Not in the source") : (column.type ?? "")));
    return tick;
  });
  const fresh = stored().map((column) => all.find(({ name }) => name === column.name));
  const isOutdated = fresh.some(({ type }, index) => type !== stored()[index].type);
  const update = () => {
    form.set("columns", stored().map((column) => all.find(({ name }) => name === column.name)));
    form.draw("all");
  };
  const typed = form.text("typed", { when: "change", class: "mono", placeholder: "id, city, amount" });
  return [
    form.row(tableBox(form, facts), form.field(gettext("Or dataset"), form.select("dataset", facts.datasets, { blank: gettext("None") }))),
    form.group("columns", gettext("Columns"), grid(...ticks), all.length ? allOrNone(form, offered.length ? offered : all) : ""),
    isOutdated ? element("div", {}, form.button("types", gettext("Take the source’s new types"), "refresh-cw", update)) : "",
    facts.offered.error ? form.field(gettext("Add columns by name"), typed, gettext("The source cannot list them yet. Separate them with commas.")) : "",
    form.field(gettext("Only the business date’s rows, by"), form.select("date_column", all.map(({ name }) => name), { blank: gettext("Read all rows") })),
  ];
}

function select(form, step, { inputs: [columns] }) {
  const chosen = form.get("columns") ?? [];
  const dropped = namesOf(columns).filter((name) => !chosen.some(({ column }) => column.toLowerCase() === name.toLowerCase()));
  const change = (items, focusOn) => {
    form.set("columns", items);
    form.draw(focusOn);
  };
  const kept = chosen.map(({ column }, index) => {
    const without = () => form.get("columns").toSpliced(index, 1);
    const raise = () => change(without().toSpliced(Math.max(index - 1, 0), 0, form.get("columns")[index]), `up:${column}`);
    return element(
      "div",
      { class: "step-line" },
      form.tick(`keep:${column}`, column, true, () => change(without())),
      form.text(`columns[${index}].name`, { class: "mono", placeholder: gettext("Same name") })(gettext("New name of {column}", { column })),
      form.button(`up:${column}`, gettext("Move {column} up", { column }), "arrow-up", raise, { square: true }),
    );
  });
  const others = dropped.map((column) => form.tick(`keep:${column}`, column, false, () => change([...(form.get("columns") ?? []), { column }])));
  const all = allOrNone(form, [...chosen, ...dropped.map((column) => ({ column }))]);
  return [form.group("columns", gettext("Columns to keep"), ...kept, grid(...others), all)];
}

function join(form, step, { inputs: [left, right], readable }) {
  const keys = { legend: gettext("Columns that must match"), add: gettext("Add a pair"), blank: {} };
  return [
    form.row(
      form.field(gettext("Left"), form.select("from[0]", readable)),
      form.field(gettext("Right"), form.select("from[1]", readable)),
      form.field(gettext("Keep"), form.select("how", Object.entries(JOINS), { initial: "left" })),
    ),
    form.list("keys", keys, (path, number) => [
      form.select(`${path}.left`, namesOf(left))(gettext("Left column {number}", { number })),
      "=",
      form.select(`${path}.right`, namesOf(right))(gettext("Right column {number}", { number })),
    ]),
    help(gettext("A column of the right whose name is taken gets _right at its end.")),
  ];
}

function output(form, { name, mode = "result" }, facts) {
  const dated = gettext("If the rows have this column, only those of the business date are written. If not, it is added.");
  return [
    form.row(form.field(gettext("What to do"), form.select("mode", Object.entries(MODES), { initial: "result" })), mode === "result" ? "" : tableBox(form, facts)),
    mode === "date" ? form.field(gettext("Date column"), form.text("date_column", { class: "mono", initial: "ds" }), dated) : help(MODE_HELP[mode]),
    mode === "replace" ? help(gettext("PostgreSQL refuses this while a view reads the table. Replacing the table’s rows keeps views, indexes and grants.")) : "",
    variablesOf(form.host, facts.variables, facts.inputs[0] ?? [], name),
  ];
}

const FORMS = {
  input,
  select,
  join,
  output,
  filter: (form, step, { inputs }) => [form.field(gettext("Keep rows where"), form.expression("condition", "amount > 100")), knownColumns(inputs[0])],
  derive: (form, step, { inputs }) => [
    formulas(form, gettext("New columns"), "price * quantity", gettext("One with the name of an existing column replaces it.")),
    knownColumns(inputs[0]),
  ],
  union: (form, step, { readable }) => [
    form.list("from", { legend: gettext("Steps to stack"), add: gettext("Add a step to stack"), blank: "", help: gettext("Columns are matched by name.") }, (path, number) => [
      form.select(path, readable)(gettext("Step {number}", { number })),
    ]),
    form.tick("distinct", gettext("Leave out duplicate rows"), Boolean(step.distinct), (on) => form.set("distinct", on)),
  ],
  aggregate: (form, step, { inputs }) => [
    columnTicks(form, "by", gettext("Group by"), inputs[0], gettext("Tick none to sum up all rows in one.")),
    formulas(form, gettext("For each group"), "sum(amount)"),
  ],
  deduplicate: (form, step, { inputs }) => [
    columnTicks(form, "by", gettext("One row for each"), inputs[0], gettext("Tick none to compare whole rows.")),
    order(form, gettext("Keep the first in this order"), inputs[0]),
  ],
  sort: (form, step, { inputs }) => [
    order(form, gettext("Sort by"), inputs[0]),
    form.field(gettext("Keep only the first"), form.text("limit", { placeholder: gettext("All rows") })),
  ],
};

export function stepForm(form, step, facts, remove) {
  const { icon: mark, label, takes } = KINDS[step.kind];
  const reads = takes === 1 ? [element("span", { class: "muted" }, gettext("Reads")), form.select("from[0]", facts.readable)(gettext("Reads"))] : [];
  const header = element(
    "header",
    {},
    element("h2", { class: "row nowrap" }, icon(mark), label),
    form.text("name", { when: "change" })(gettext("Name of the step")),
    ...reads,
    form.button("delete", gettext("Delete the step"), "trash-2", remove, { square: true }),
  );
  return [header, ...FORMS[step.kind](form, step, facts)];
}
