// Placeholders as the server found them: their marks, their values on hover, and completion.
import { gettext } from "../i18n.js";
import { autocomplete, state, view } from "../../vendor/codemirror.js";
import { element } from "../dom.js";

const { Decoration, EditorView } = view;
const setMarks = state.StateEffect.define();

const marksField = state.StateField.define({
  create: () => Decoration.none,
  update: (marks, { effects, changes }) => effects.find((effect) => effect.is(setMarks))?.value ?? marks.map(changes),
  // Outermost, so that syntax colours never cut it into pieces.
  provide: (field) => EditorView.outerDecorations.from(field),
});

/** The effect that shows the `marks` and `values` of an answer from the server. */
export function marking({ marks, values }) {
  const byName = new Map(values.map((about) => [about.name, Decoration.mark({ class: "placeholder", about })]));
  const ranges = marks.filter(([from, to]) => from < to).map(([from, to, name]) => byName.get(name).range(from, to));
  return setMarks.of(Decoration.set(ranges, true));
}

const SOURCES = {
  "built-in": gettext("built-in"),
  prompt: gettext("prompt"),
  task: gettext("task"),
  variable: gettext("variable"),
  trigger: gettext("trigger"),
  workflow: gettext("workflow"),
  global: gettext("global"),
};
const sourceWord = (source) => SOURCES[source] ?? source;

function card({ name, value, source, expression, words, producer, shadows }) {
  const note = (text) => element("p", { class: "muted" }, text);
  const missing = producer ? gettext("Set when {producer} runs.", { producer }) : expression ? gettext("It gives no value.") : gettext("No value yet.");
  return element(
    "div",
    { class: "ide-card" },
    element("header", {}, element("strong", { class: "truncate" }, name), element("span", { class: "chip accent" }, sourceWord(source))),
    value === null ? note(missing) : value ? element("pre", {}, value) : note(gettext("An empty string.")),
    expression && expression !== name ? element("p", { class: "mono muted" }, expression) : "",
    words ? note(words[0].toUpperCase() + words.slice(1)) : "",
    shadows.length ? note(gettext("Shadows the {sources} value.", { sources: shadows.map(sourceWord).join(gettext(" and ")) })) : "",
  );
}

const hover = view.hoverTooltip(
  (editor, position) => {
    let tooltip = null;
    editor.state.field(marksField).between(position, position, (pos, end, { spec }) => {
      tooltip = { pos, end, create: () => ({ dom: card(spec.about) }) };
    });
    return tooltip;
  },
  { hoverTime: 150, hideOnChange: true },
);

export const placeholders = [marksField, hover, view.tooltips({ parent: document.body })];

/** `names()` gives [name, source, a word about it] for each name in scope. `code` completes all else. */
export function completion(names, code) {
  async function complete(context) {
    const opening = context.matchBefore(/\$[{<][\p{L}\p{N}_.]*$/u);
    if (!opening && code) return code(context);
    if (!opening) return context.explicit ? autocomplete.completeAnyWord(context) : null;
    const closer = opening.text[1] === "{" ? "}" : ">";
    const apply = (editor, chosen, from, to) => {
      const [rest, closed] = editor.state.sliceDoc(to, to + 130).match(/^[\p{L}\p{N}_.]*([}>])/u) ?? [];
      const insert = chosen.label + closer;
      editor.dispatch({
        changes: { from, to: closed === closer ? to + rest.length : to, insert },
        selection: { anchor: from + insert.length },
        annotations: autocomplete.pickedCompletion.of(chosen),
        userEvent: "input.complete",
      });
    };
    const options = (await names()).map(([label, source, info]) => ({ label, detail: sourceWord(source), info, apply, boost: source === "built-in" ? 0 : 1 }));
    return { from: opening.from + 2, options };
  }
  return autocomplete.autocompletion({ override: [complete], icons: false, activateOnTypingDelay: 0, maxRenderedOptions: 20 });
}
