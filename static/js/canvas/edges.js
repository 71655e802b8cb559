// An edge's line: from the bottom of one box to the top of another.
const SVG = "http://www.w3.org/2000/svg";

export const edgeKey = ({ from, to }) => `${from}>${to}`;
export const bottomOf = ({ x, y, height }) => ({ x, y: y + height / 2 });
export const topOf = ({ x, y, height }) => ({ x, y: y - height / 2 - 1 });

/** A line, and an unseen wider one that is easier to click. */
export function edgeElement() {
  const group = document.createElementNS(SVG, "g");
  group.classList.add("graph-edge");
  group.append(document.createElementNS(SVG, "path"), document.createElementNS(SVG, "path"));
  return group;
}

export function drawEdge(group, [start, ...rest]) {
  let line = `M${start.x} ${start.y}`;
  rest.reduce((from, to) => {
    const pull = Math.max(Math.abs(to.y - from.y) / 2, from.x === to.x ? 0 : 24);
    line += `C${from.x} ${from.y + pull} ${to.x} ${to.y - pull} ${to.x} ${to.y}`;
    return to;
  }, start);
  line += "m-4 -5l4 5l4 -5";
  if (group.firstChild.getAttribute("d") === line) return;
  for (const path of group.children) path.setAttribute("d", line);
}

/** Straight down through each row that the edge passes, so that it misses the nodes there. */
export function route(from, bends, to) {
  const half = Math.min(from.height, to.height) / 2;
  return [bottomOf(from), ...bends.flatMap(({ x, y }) => [{ x, y: y - half }, { x, y: y + half }]), topOf(to)];
}

export function middleOf(group) {
  return group.firstChild.getPointAtLength(group.firstChild.getTotalLength() / 2 - 9);
}
