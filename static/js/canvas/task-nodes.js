// What the nodes of a workflow's graph say.
import { gettext } from "../i18n.js";
import { element, icon } from "../dom.js";

const WIDTH = 200;
const CHANGES = { added: gettext("Not submitted yet"), changed: gettext("Changed since Submit") };

const line = (name, ...children) => element("span", { class: `node-${name}` }, ...children.filter(Boolean));
const text = (words, name = "") => element("span", { class: `truncate ${name}`, title: words }, words);
const chip = (words, tone) => element("span", { class: `chip ${tone}` }, words);

function paint(node) {
  const change = CHANGES[node.change];
  const mark = change && element("span", { class: `node-change ${node.change}`, role: "img", "aria-label": change, title: change });
  const title = line("title", icon(node.icon), text(node.name), mark, node.cross_cycle && chip(gettext("Cross-cycle"), "accent"));
  if (node.ghost) {
    return [title, element("span", { class: `node-note${node.warning ? " text-warning" : ""}`, title: node.note }, node.note)];
  }
  const kind = node.child ? gettext("Starts {name}", { name: node.child.name }) : node.kind;
  const lines = [title, line("facts", text(kind), node.mode && chip(node.mode, "warning"), line("state"))];
  if (node.variables.length) lines.push(line("variables", icon("variable"), text(node.variables.join(", "), "mono")));
  return lines;
}

export function showTasks(graph, { nodes, edges }) {
  const size = (node) => (node.ghost ? { width: 250, height: 68 } : { width: WIDTH, height: node.variables.length ? 72 : 54 });
  graph.show({ nodes: nodes.map((node) => ({ ...node, ...size(node) })), edges }, paint);
}

const STATE_WORDS = {
  waiting: gettext("Waiting"),
  queued: gettext("Queued"),
  running: gettext("Running"),
  succeeded: gettext("Succeeded"),
  failed: gettext("Failed"),
  stopped: gettext("Stopped"),
  paused: gettext("Paused"),
  blocked: gettext("Blocked"),
  missed: gettext("Missed"),
};

export function stateBadge(state, icons) {
  return element("span", { class: "state", "data-state": state }, icon(icons[state]), STATE_WORDS[state]);
}

/** Colour the nodes by a run's states, or with none, take the colours off. */
export function showStates(graph, states) {
  for (const [id, { element: box }] of graph.nodes) {
    const place = box.querySelector(".node-state");
    const { state, detail } = states?.tasks[id] ?? {};
    const words = state ? [STATE_WORDS[state], detail].filter(Boolean).join(state === "blocked" ? " " : " · ") : "";
    if (!place || place.textContent === words) continue;
    if (state) box.dataset.state = state;
    else delete box.dataset.state;
    place.replaceChildren(...(state ? [icon(states.icons[state]), text(words)] : []));
  }
}
