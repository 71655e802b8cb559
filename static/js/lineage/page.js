// Draws the lineage that the page holds. Opening a node puts it in focus.
import "../canvas/graph-view.js";
import { element, icon } from "../dom.js";
import { gettext, ngettext } from "../i18n.js";

function paint({ name, place, more, is_table: isTable, icon: mark }) {
  const text = (words) => element("span", { class: "truncate", title: words }, words);
  const title = ngettext("{count} neighbour is not drawn", "{count} neighbours are not drawn", more);
  const hidden = more ? [element("span", { class: "chip", title }, `+${more}`)] : [];
  return [
    element("span", { class: `node-title${isTable ? " is-table" : ""}` }, icon(mark), text(name), ...hidden),
    element("span", { class: "node-facts" }, text(isTable ? place : [gettext("Task"), place].filter(Boolean).join(" · "))),
  ];
}

const graph = document.querySelector("graph-view");
if (graph) {
  const { nodes, edges, focus } = JSON.parse(document.getElementById("lineage-drawing").textContent);
  graph.show({ nodes: nodes.map((node) => ({ ...node, width: 200, height: 50 })), edges }, paint);
  graph.addEventListener("graph-open", ({ detail: { node } }) => location.assign((node.id === focus && node.studio) || node.url));
  // After the first fit, which waits for the frame's size.
  if (focus) requestAnimationFrame(() => setTimeout(() => graph.select(focus, { focus: !document.activeElement.matches("input") })));
}
