// Changes to a list of steps. Each gives a new list, or throws a Refusal that says why not.
import { gettext } from "../i18n.js";
import { KINDS } from "./kinds.js";

const MOST_STEPS = 64;

export class Refusal extends Error {}

export const inputsOf = (step) => step.from ?? [];
export const stepNamed = (steps, name) => steps.find((step) => step.name === name);
const readersOf = (steps, name) => steps.filter((step) => inputsOf(step).includes(name));
const isTaken = (steps, name) => steps.some((step) => step.name.toLowerCase() === name.toLowerCase());
const reading = (step, old, name) => ({ ...step, from: inputsOf(step).map((each) => (each === old ? name : each)) });

function downstream(steps, name) {
  const found = new Set([name]);
  for (const each of found) for (const reader of readersOf(steps, each)) found.add(reader.name);
  return found;
}

/** The steps that this one could read without a circle. */
export function readable(steps, name) {
  const later = downstream(steps, name);
  return steps.filter((step) => step.kind !== "output" && !later.has(step.name)).map((step) => step.name);
}

/** The new step comes last in the list. In a chain, it goes between the selected one and the next. */
export function added(steps, kind, selected) {
  if (steps.length >= MOST_STEPS) throw new Refusal(gettext("A dataflow can have at most {count} steps. Split this one.", { count: MOST_STEPS }));
  let name = kind;
  for (let number = 2; isTaken(steps, name); number++) name = `${kind}_${number}`;
  const { takes, starts } = KINDS[kind];
  if (!takes) return [...steps, { name, kind }];
  const ends = steps.filter((step) => step.kind !== "output" && !readersOf(steps, step.name).length).map((step) => step.name);
  const isAtOutput = selected?.kind === "output";
  const first = isAtOutput ? inputsOf(selected)[0] : (selected?.name ?? ends.at(-1));
  const other = takes > 1 ? ends.findLast((end) => !downstream(steps, first).has(end)) : undefined;
  const readers = isAtOutput ? [selected] : readersOf(steps, first);
  const moved = kind !== "output" && readers.length === 1 ? readers[0] : null;
  const both = [first, other].filter(Boolean);
  // Of two loose ends, the older one is the left.
  const from = other && !moved ? steps.map((step) => step.name).filter((each) => both.includes(each)) : both;
  return [...steps.map((step) => (step === moved ? reading(step, first, name) : step)), { name, kind, from, ...starts }];
}

/** Those that read it now read what it read. */
export function removed(steps, name) {
  const [heir = ""] = inputsOf(stepNamed(steps, name));
  return steps.filter((step) => step.name !== name).map((step) => tidied(reading(step, name, heir)));
}

export function renamed(steps, old, name) {
  if (!name) throw new Refusal(gettext("Every step needs a name."));
  if (isTaken(steps.filter((step) => step.name !== old), name)) throw new Refusal(gettext("The name {name} is taken here. Choose another.", { name }));
  return steps.map((step) => ({ ...reading(step, old, name), name: step.name === old ? name : step.name }));
}

export function connected(steps, from, to) {
  const step = stepNamed(steps, to);
  const { takes } = KINDS[step.kind];
  if (!takes) throw new Refusal(gettext("An input reads a table, so no edge can lead to it."));
  if (!readable(steps, to).includes(from)) throw new Refusal(gettext("{to} cannot read {from}, which is an output or comes after it.", { from, to }));
  const inputs = takes === 1 ? [] : inputsOf(step);
  const free = [...inputs, ""].indexOf("");
  if (free >= takes) throw new Refusal(gettext("A join reads two steps. Remove one of its edges first."));
  return replaced(steps, { ...step, from: inputs.toSpliced(free, 1, from) });
}

export function disconnected(steps, from, to) {
  return replaced(steps, tidied(reading(stepNamed(steps, to), from, "")));
}

export function replaced(steps, step) {
  return steps.map((each) => (each.name === step.name ? step : each));
}

/** Only a join keeps an empty place, so that its right side stays on the right. */
function tidied(step) {
  return step.kind === "join" ? step : { ...step, from: step.from.filter(Boolean) };
}
