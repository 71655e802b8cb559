// The form of a dimension or a fact: its sources and its fields.
import { element } from "../dom.js";
import { gettext, ngettext } from "../i18n.js";
import { actions, grid, holder, labelled, pausedHeading, section } from "./controls.js";
import { nameParts, sameName } from "./model.js";

const MOST_OFFERED = 40;
const IS_TIME = /timestamp|datetime/i;

export function detailForm(editor) {
  return [sources(editor), fields(editor)];
}

function sources(editor) {
  const { model, controls } = editor;
  const { table } = model;
  const after = () => editor.offer();
  const from = controls.text(table, "from", { path: "from", hint: gettext("Choose or type a table"), list: "tables", after });
  const alias = controls.text(table, "alias", { path: "alias", hint: gettext("optional"), after });
  const filter = controls.text(table, "filter", { path: "filter", hint: gettext("Every row, or a condition such as status <> 'test'"), long: true });
  const eventTime = controls.text(table, "event_time", { path: "event_time", hint: gettext("None: a daily snapshot"), list: "times", after: () => model.followEventTime() });
  eventTime.maxLength = 20_000;
  const joins = table.joins.map((join, index) => joinRow(editor, join, index));
  return section(
    gettext("Source"),
    table.kind === "fact" ? gettext("With an event time, each partition takes the events of its day.") : gettext("Each partition is a snapshot of these rows."),
    element("div", { class: "table-settings of-source" }, labelled(gettext("Source table"), from), labelled(gettext("Alias"), alias), labelled(gettext("Filter"), filter), table.kind === "fact" ? labelled(gettext("Event time"), eventTime) : ""),
    grid("joins", "of-joins", [gettext("Join"), gettext("Table"), gettext("Alias"), gettext("Condition")], joins),
    actions(controls.adder(gettext("Add a join"), "joins", () => ({}), "table")),
  );
}

function joinRow(editor, join, index) {
  const { controls } = editor;
  const path = `joins[${index}]`;
  const kinds = [["left", gettext("Left")], ["inner", gettext("Inner")]];
  const condition = controls.text(join, "condition", { path: `${path}.condition`, label: gettext("Condition"), hint: "customers.id = orders.customer_id", long: true });
  let guessed = "";
  const after = () => {
    if ((join.condition ?? "") === guessed) condition.value = join.condition = guessed = likelyCondition(editor, index + 1);
    editor.offer();
  };
  return controls.row(
    "joins",
    join,
    index,
    controls.choice(join.kind ?? "left", kinds, (kind) => (join.kind = kind), { path: `${path}.kind`, label: gettext("Kind of join") }),
    controls.text(join, "table", { path: `${path}.table`, label: gettext("Joined table"), list: "tables", after }),
    controls.text(join, "alias", { path: `${path}.alias`, label: gettext("Alias"), hint: gettext("optional"), after }),
    condition,
  );
}

/** `customer_id` meets the `id` of a table named like customer, or else a column of its own name. */
function likelyCondition(editor, position) {
  const [first, joined] = [editor.model.sources[0], editor.model.sources[position]];
  const theirs = editor.columnsOf(joined.table).map(([name]) => name);
  for (const [name] of editor.columnsOf(first.table)) {
    const subject = /^(.+)_id$/i.exec(name)?.[1].toLowerCase();
    const isAbout = subject && nameParts(joined.table).at(-1)?.toLowerCase().includes(subject);
    const match = isAbout && theirs.find((other) => sameName(other, name) || sameName(other, "id"));
    if (match) return `${editor.spell(joined.alias, match)} = ${editor.spell(first.alias, name)}`;
  }
  return "";
}

function fields(editor) {
  const { model, controls } = editor;
  const headings = [
    [gettext("Key"), gettext("Together these are unique, and never NULL, within a partition.")],
    gettext("Name"),
    gettext("Expression"),
    gettext("Type"),
    gettext("Comment"),
    [gettext("Attached"), gettext("Another task fills it, and writing the table keeps its values.")],
    pausedHeading(),
  ];
  const rows = model.table.fields.map((field, index) => {
    const path = `fields[${index}]`;
    const expression = expressionOf(editor, field, path);
    const attach = (isOn) => {
      // Kept aside, so that a slip of the mouse loses nothing.
      if (isOn) editor.setAside.set(field, field.expression);
      Object.assign(field, { attached: isOn, expression: isOn ? "" : editor.setAside.get(field) });
    };
    const renamed = () => {
      model.renamed(field);
      if (field === model.eventField && model.table.kind === "fact") editor.control("event_time").value = field.name;
    };
    return controls.row(
      "fields",
      field,
      index,
      controls.tick(model.key.includes(field), (isOn) => model.setKey(field, isOn), { path: `${path}.key`, label: gettext("Part of the key") }),
      controls.name(field, path, (old) => (expression.keepColumn(old), renamed())),
      expression.control,
      ...controls.typeAndComment(field, path),
      controls.tick(field.attached, attach, { path: `${path}.attached`, label: gettext("Attached") }),
      controls.paused(field, path),
    );
  });
  return section(
    gettext("Fields"),
    gettext("The column ds, the business date, is added for you. Alt with ↑ or ↓ moves a row."),
    holder("key", {}),
    grid("fields", "of-fields", headings, rows),
    actions(controls.adder(gettext("Add a field"), "fields", () => ({ name: "" })), element("span", { "data-offers": true })),
  );
}

/** A field without an expression takes the column of its name, and goes on doing so when renamed. */
export function expressionOf(editor, field, path) {
  const hint = field.attached ? gettext("Filled by another task") : gettext("The column of this name");
  const control = editor.controls.text(field, "expression", { path: `${path}.expression`, label: gettext("Expression"), hint, long: true });
  control.disabled = Boolean(field.attached && !field.expression);
  let isColumn = Boolean(field.name);
  const keepColumn = (old) => {
    if (isColumn && !field.expression && !field.attached) control.value = field.expression = editor.spell(old);
    isColumn = false;
  };
  return { control, keepColumn };
}

/** Buttons that make fields of the sources' columns. */
export function detailOffers(editor) {
  const { model, controls } = editor;
  const used = new Set(model.table.fields.map(({ name, expression }) => (expression || name).toLowerCase()));
  return model.sources.flatMap(({ table, alias }) => {
    const isUsed = (name) => [name, editor.spell(name), editor.spell(alias, name)].some((text) => used.has(text.toLowerCase()));
    const left = editor.columnsOf(table).filter(([name]) => !sameName(name, "ds") && !isUsed(name));
    if (!left.length) return [];
    const take = (columns) => () => editor.reshape(() => addColumns(editor, alias, columns), { fallback: "fields.add" });
    const words = ngettext("Add {count} column of {table}", "Add {count} columns of {table}", left.length, { table });
    return [
      controls.button(words, take(left), { mark: "list-checks", css: model.table.fields.length ? "" : "primary" }),
      ...left.slice(0, MOST_OFFERED).map((column) => controls.button(column[0], take([column]), { mark: "plus", css: "ghost mono" })),
    ];
  });
}

function addColumns(editor, alias, columns) {
  const { model } = editor;
  const isStart = !model.table.fields.length;
  for (const [column, type, description] of columns) {
    const name = model.freeName(model.isTaken(column) ? `${alias}_${column}` : column);
    const field = { name, expression: editor.spell(alias, column), description: description || undefined };
    model.table.fields.push(field);
    if (!model.key.length && ["id", `${alias}_id`, `${alias.replace(/s$/, "")}_id`].some((key) => sameName(key, column))) model.setKey(field, true);
    if (isStart && model.table.kind === "fact" && IS_TIME.test(type)) model.table.event_time ||= name;
  }
  model.followEventTime();
}
