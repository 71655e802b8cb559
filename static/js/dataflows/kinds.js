// The kinds of step: how each looks, how many steps it reads, and what it says on the canvas.
import { gettext, ngettext } from "../i18n.js";

export const JOINS = {
  left: gettext("All rows of the left"),
  inner: gettext("Only rows that match"),
  right: gettext("All rows of the right"),
  full: gettext("All rows of both"),
};

export const MODES = {
  result: gettext("Only a named result"),
  replace: gettext("Replace the table"),
  refill: gettext("Replace the table’s rows"),
  append: gettext("Append to the table"),
  date: gettext("Replace this business date’s rows"),
};

const names = (items = []) => items.map((item) => item.name || item.column).filter(Boolean).join(", ");
const by = (step) => step.by?.length && gettext("By {columns}", { columns: step.by.join(", ") });
const formulas = { columns: [{ name: "", expression: "" }] };

/** By name, since the canvas may draw the left step on the right. */
function kept({ how = "left", from: [left, right] = [] }) {
  const step = { left, right }[how];
  return step ? gettext("All rows of {step}", { step }) : JOINS[how];
}

export const KINDS = {
  input: { label: gettext("Input"), icon: "table", takes: 0, about: (step) => step.table || step.dataset },
  filter: { label: gettext("Filter"), icon: "funnel", takes: 1, about: (step) => step.condition },
  derive: { label: gettext("Derive"), icon: "square-function", takes: 1, starts: formulas, about: (step) => names(step.columns) },
  select: {
    label: gettext("Select and rename"),
    icon: "columns-3",
    takes: 1,
    about: ({ columns }) => columns?.length && ngettext("{count} column", "{count} columns", columns.length),
  },
  join: { label: gettext("Join"), icon: "merge", takes: 2, starts: { keys: [{}] }, about: kept },
  union: { label: gettext("Union"), icon: "square-stack", takes: Infinity, about: () => "" },
  aggregate: { label: gettext("Aggregate"), icon: "sigma", takes: 1, starts: formulas, about: (step) => by(step) || names(step.columns) },
  deduplicate: { label: gettext("Deduplicate"), icon: "copy", takes: 1, about: by },
  sort: {
    label: gettext("Sort and limit"),
    icon: "arrow-down-wide-narrow",
    takes: 1,
    about: ({ order, limit }) => [names(order), limit && gettext("First {limit}", { limit })].filter(Boolean).join(" · "),
  },
  output: { label: gettext("Output"), icon: "arrow-down-to-line", takes: 1, about: ({ mode = "result", table }) => (mode !== "result" && table) || MODES[mode] },
};
