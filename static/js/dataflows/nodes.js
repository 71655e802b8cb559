// A dataflow as <graph-view> draws it.
import { element, icon } from "../dom.js";
import { inputsOf, stepNamed } from "./edits.js";
import { KINDS } from "./kinds.js";

const text = (words) => element("span", { class: "truncate", title: words }, words);

function paint({ name, kind, about, problem }) {
  const tone = problem?.warning ? "text-warning" : "text-danger";
  const mark = problem ? element("span", { class: `node-problem ${tone}` }, icon(problem.warning ? "triangle-alert" : "circle-alert")) : "";
  return [
    element("span", { class: "node-title" }, icon(KINDS[kind].icon), text(name), mark),
    element("span", { class: `node-facts ${problem ? tone : ""}` }, text(problem?.message ?? (about || KINDS[kind].label))),
  ];
}

export function showSteps(graph, steps, problemsOf) {
  const nodes = steps.map((step) => {
    const { name, kind } = step;
    return { id: name, name, kind, about: KINDS[kind].about(step), problem: problemsOf(name)[0], width: 200, height: 48 };
  });
  const edges = steps.flatMap((step) =>
    [...new Set(inputsOf(step))].filter((from) => from !== step.name && stepNamed(steps, from)).map((from) => ({ from, to: step.name })),
  );
  graph.show({ nodes, edges }, paint);
}
