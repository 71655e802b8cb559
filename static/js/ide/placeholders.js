// Placeholders as the server found them: their marks, their values on hover, and completion.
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

function card({ name, value, source, expression, words, producer, shadows }) {
  const note = (text) => element("p", { class: "muted" }, text);
  const missing = producer ? `Set when ${producer} runs.` : expression ? "It gives no value." : "No value yet.";
  return element(
    "div",
    { class: "ide-card" },
    element("header", {}, element("strong", { class: "truncate" }, name), element("span", { class: "chip accent" }, source)),
    value === null ? note(missing) : value ? element("pre", {}, value) : note("An empty string."),
    expression && expression !== name ? element("p", { class: "mono muted" }, expression) : "",
    words ? note(words[0].toUpperCase() + words.slice(1)) : "",
    shadows.length ? note(`Shadows the ${shadows.join(" and ")} value.`) : "",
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
    const options = (await names()).map(([label, detail, info]) => ({ label, detail, info, apply, boost: detail === "built-in" ? 0 : 1 }));
    return { from: opening.from + 2, options };
  }
  return autocomplete.autocompletion({ override: [complete], icons: false, activateOnTypingDelay: 0, maxRenderedOptions: 20 });
}
