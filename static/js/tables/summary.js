// The form of a summary: its grain, its metrics by unit, and its attached fields.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { actions, grid, pausedHeading, section } from "./controls.js";
import { expressionOf } from "./detail.js";
import { sameName } from "./model.js";

const MOST_OFFERED = 40;
const periods = () => [["1d", gettext("1 day")], ["7d", gettext("7 days")], ["30d", gettext("30 days")], ["mtd", gettext("Month to date")]];
const find = (shelf, name) => shelf.find((each) => each.name === name);
const usualName = ({ atomic_metric, business_filter, period = "1d" }) => [business_filter, atomic_metric, period].filter(Boolean).join("_");

export function summaryForm(editor) {
  return [metrics(editor), grain(editor), attached(editor)];
}

export function newMetric(model, atomicMetric) {
  const metric = { atomic_metric: atomicMetric, period: "1d" };
  return { ...metric, name: atomicMetric ? model.freeName(usualName(metric)) : "" };
}

function metrics(editor) {
  const { model, controls } = editor;
  const { atomicMetrics, businessFilters } = editor.surroundings;
  const choices = (none, shelf) => [["", none], ...shelf.map(({ name }) => [name, name])];
  const lists = { atomic_metric: choices(gettext("Choose…"), atomicMetrics), business_filter: choices(gettext("None"), businessFilters), period: periods() };
  const unitOf = ([, { atomic_metric, period = "1d" }]) => {
    const table = find(atomicMetrics, atomic_metric)?.table;
    return table ? `${table} · ${new Map(lists.period).get(period)}` : gettext("No atomic metric yet");
  };
  const rows = [...Map.groupBy(model.table.metrics.entries(), unitOf)].flatMap(([unit, entries]) => [
    element("h4", { class: "table-unit" }, icon("box"), unit),
    ...entries.map(([index, metric]) => metricRow(editor, metric, index, lists)),
  ]);
  const headings = [gettext("Name"), gettext("Atomic metric"), gettext("Business filter"), gettext("Period"), gettext("Type"), gettext("Comment"), pausedHeading()];
  const likely = () => model.table.metrics.at(-1)?.atomic_metric ?? atomicMetrics[0]?.name;
  return section(
    gettext("Metrics"),
    gettext("The metrics of one fact table and period form a unit, which one statement computes."),
    grid("metrics", "of-metrics", headings, rows),
    actions(
      atomicMetrics.length ? controls.adder(gettext("Add a metric"), "metrics", () => newMetric(model, likely()), "atomic_metric") : "",
      controls.button(gettext("New atomic metric"), () => editor.editShared("atomic_metrics"), { mark: "sigma", path: "metrics.atomic", css: atomicMetrics.length ? "ghost" : "primary" }),
      controls.button(gettext("New business filter"), () => editor.editShared("business_filters"), { mark: "funnel", path: "metrics.filter", css: "ghost" }),
      element("a", { class: "small push", href: editor.root.dataset.shared }, gettext("All shared metrics and filters")),
    ),
  );
}

function metricRow(editor, metric, index, lists) {
  const { controls, model, surroundings } = editor;
  const path = `metrics[${index}]`;
  const choice = (property, label) => {
    const choose = (value) => {
      // Only a metric added here follows with its name: a new name for an older one drops a column.
      const follows = !editor.isStored(metric) && (!metric.name || metric.name.replace(/_\d+$/, "") === usualName(metric));
      metric[property] = value;
      if (!follows) return;
      metric.name = "";
      metric.name = model.freeName(usualName(metric));
    };
    return controls.choice(metric[property] ?? lists[property][0][0], lists[property], choose, { path: `${path}.${property}`, label });
  };
  const shared = (property, label, shelf, found) => {
    const edit = found && controls.button(gettext("Edit {name}", found), () => editor.editShared(shelf, found.name), { mark: "pencil", square: true, path: `${path}.${shelf}` });
    const logic = found?.expression ?? found?.condition;
    return element("div", { class: "table-shared" }, choice(property, label), edit ?? "", logic ? element("code", { class: "truncate", title: logic }, logic) : "");
  };
  return controls.row(
    "metrics",
    metric,
    index,
    controls.name(metric, path),
    shared("atomic_metric", gettext("Atomic metric"), "atomic_metrics", find(surroundings.atomicMetrics, metric.atomic_metric)),
    shared("business_filter", gettext("Business filter"), "business_filters", find(surroundings.businessFilters, metric.business_filter)),
    choice("period", gettext("Period")),
    ...controls.typeAndComment(metric, path),
    controls.paused(metric, path),
  );
}

function grain(editor) {
  const { model, controls } = editor;
  const rows = model.table.grain.map((field, index) => {
    const path = `grain[${index}]`;
    const expression = expressionOf(editor, field, path);
    return controls.row("grain", field, index, controls.name(field, path, expression.keepColumn), expression.control, ...controls.typeAndComment(field, path));
  });
  return section(
    gettext("Grain"),
    gettext("One row for each value of these. With none, one row a day."),
    grid("grain", "of-grain", [gettext("Name"), gettext("Expression"), gettext("Type"), gettext("Comment")], rows),
    actions(controls.adder(gettext("Add to the grain"), "grain", () => ({ name: "" })), element("span", { "data-offers": true })),
  );
}

function attached(editor) {
  const { model, controls } = editor;
  const rows = model.rows("fields").map((field, index) => {
    const path = `fields[${index}]`;
    return controls.row("fields", field, index, controls.name(field, path), ...controls.typeAndComment(field, path));
  });
  return section(
    gettext("Attached fields"),
    gettext("Another task fills them, and writing the table keeps their values."),
    grid("fields", "of-attached", [gettext("Name"), gettext("Type"), gettext("Comment")], rows),
    actions(controls.adder(gettext("Add an attached field"), "fields", () => ({ name: "", attached: true }))),
  );
}

/** Buttons for the columns that all of the metrics' fact tables have. */
export function summaryOffers(editor) {
  const { model, controls, surroundings } = editor;
  const tables = new Set(model.table.metrics.flatMap(({ atomic_metric }) => find(surroundings.atomicMetrics, atomic_metric)?.table ?? []));
  const [first = [], ...others] = [...tables].map((table) => editor.columnsOf(table).map(([name]) => name));
  const left = first.filter((name) => !model.isTaken(name) && others.every((names) => names.some((other) => sameName(other, name))));
  const take = (name) => () => editor.reshape(() => model.table.grain.push({ name }), { fallback: "grain.add" });
  return left.slice(0, MOST_OFFERED).map((name) => controls.button(name, take(name), { mark: "plus", css: "ghost mono" }));
}
