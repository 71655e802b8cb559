// Colours are painted over the server's markup as highlights, which leaves its marks untouched.
import { highlight, language, python, shell, sql } from "../../vendor/codemirror.js";

// Past these, painting would make scrolling slow.
const LONGEST_SCRIPT = 30_000;
const LONGEST_PIECE = 500;
const { tags } = highlight;
const LANGUAGES = {
  sql: sql.PostgreSQL.language,
  python: python.pythonLanguage,
  shell: language.StreamLanguage.define(shell),
};
const KINDS = highlight.tagHighlighter([
  { tag: tags.keyword, class: "ran-keyword" },
  { tag: tags.string, class: "ran-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "ran-number" },
  { tag: tags.comment, class: "ran-comment" },
  { tag: [tags.function(tags.variableName), tags.standard(tags.name)], class: "ran-function" },
]);

/** Colour the lines' own text, and return a function that takes the colours off. */
export function colour(lines, name) {
  const pieces = [];
  let text = "";
  for (const line of lines) {
    for (const node of line.childNodes) {
      const isColoured = node instanceof Text && node.length <= LONGEST_PIECE;
      if (isColoured) pieces.push({ node, start: text.length, end: text.length + node.length });
      text += node.textContent;
    }
    text += "\n";
  }
  if (!CSS.highlights || text.length > LONGEST_SCRIPT) return null;
  const painted = [];
  let first = 0;
  highlight.highlightTree(LANGUAGES[name].parser.parse(text), KINDS, (from, to, kind) => {
    while (pieces[first]?.end <= from) first++;
    for (let at = first; pieces[at]?.start < to; at++) {
      const { node, start, end } = pieces[at];
      const offsets = { startOffset: Math.max(from, start) - start, endOffset: Math.min(to, end) - start };
      painted.push([kind, new StaticRange({ startContainer: node, endContainer: node, ...offsets })]);
    }
  });
  for (const [kind, range] of painted) {
    if (!CSS.highlights.has(kind)) CSS.highlights.set(kind, new Highlight());
    CSS.highlights.get(kind).add(range);
  }
  return () => painted.forEach(([kind, range]) => CSS.highlights.get(kind).delete(range));
}
