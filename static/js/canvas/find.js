import { gettext } from "../i18n.js";

// The find box: typing marks the nodes whose name matches, arrows step through them, Enter goes to one.
export function attachFind(graph) {
  const input = graph.querySelector(".graph-find input");
  const count = graph.querySelector(".graph-find output");
  let found = [];
  let at = 0;

  function show() {
    count.value = !input.value.trim() ? "" : found.length ? `${at + 1}/${found.length}` : gettext("None");
    if (!graph.nodes.has(found[at]?.id)) return;
    graph.select(found[at].id);
    graph.viewport.reveal(graph.boxes.get(found[at].id));
  }

  function search() {
    const text = input.value.trim().toLowerCase();
    found = [];
    for (const { node, element } of graph.nodes.values()) {
      const matches = Boolean(text) && node.name.toLowerCase().includes(text);
      element.classList.toggle("found", matches);
      if (matches) found.push(node);
    }
    // The closest match comes first.
    found.sort((a, b) => a.name.length - b.name.length);
    at = 0;
    show();
  }

  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && found.length) {
      at = (at + step + found.length) % found.length;
      show();
    } else if (event.key === "Escape" || (event.key === "Enter" && found.length)) {
      input.value = "";
      search();
      graph.focus();
    } else return;
    event.preventDefault();
  });
}
