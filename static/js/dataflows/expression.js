// A box for one SQL expression, which completes columns and parameters.
import { autocomplete, commands, state, view } from "../../vendor/codemirror.js";
import { catalogOf } from "../catalog/store.js";
import { readOnly, reading } from "../ide/editor.js";
import { completion } from "../ide/placeholders.js";

/** `form` has the `columns` and parameters' `names` of the moment. */
export function expressionBox(form, { text, label, example, changed }) {
  const columns = (context) => {
    const word = context.matchBefore(/[\p{L}\p{N}_]*/u);
    const isInText = context.state.sliceDoc(0, context.pos).split("'").length % 2 === 0;
    if (isInText || !(word.text || context.explicit)) return null;
    const { listing } = catalogOf(form.host.source?.id);
    return { from: word.from, options: form.columns.map(([name]) => ({ label: name, apply: listing.quote(name) })) };
  };
  const keys = [
    { key: "Mod-Enter", run: () => (form.host.run(), true) },
    { key: "Tab", run: autocomplete.acceptCompletion },
    ...autocomplete.closeBracketsKeymap,
    ...commands.historyKeymap,
  ];
  return new view.EditorView({
    doc: text,
    extensions: [
      state.Prec.high(view.keymap.of(keys)),
      reading("sql", label),
      form.host.canEdit ? [commands.history(), autocomplete.closeBrackets(), completion(() => form.names, columns), view.placeholder(example)] : readOnly,
      view.tooltips({ parent: document.body }),
      view.EditorView.lineWrapping,
      view.EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
    ],
  });
}
