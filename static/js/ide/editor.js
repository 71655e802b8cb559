// CodeMirror as every code pane here uses it.
import { autocomplete, commands, highlight, language, merge, python, search, shell, sql, state, view } from "../../vendor/codemirror.js";
import { PHRASES } from "./phrases.js";

const { tags } = highlight;
const { EditorView } = view;

const LANGUAGES = {
  sql: () => sql.sql({ dialect: sql.PostgreSQL }),
  python: () => python.python(),
  shell: () => language.StreamLanguage.define(shell),
};

const COLOURS = language.HighlightStyle.define(
  Object.entries({
    keyword: [tags.keyword, tags.null, tags.bool],
    string: [tags.string, tags.escape],
    number: [tags.number, tags.atom],
    comment: [tags.comment, tags.meta],
    function: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.standard(tags.name)],
    type: [tags.typeName, tags.className, tags.attributeName],
    variable: [tags.definition(tags.variableName), tags.special(tags.string)],
    operator: [tags.operator],
  }).map(([name, tag]) => ({ tag, color: `var(--syntax-${name})` })),
);

export function reading(kind, label) {
  return [
    LANGUAGES[kind](),
    state.EditorState.phrases.of(PHRASES),
    language.syntaxHighlighting(COLOURS),
    language.bracketMatching(),
    view.lineNumbers(),
    view.highlightSpecialChars(),
    view.drawSelection(),
    search.search({ top: true }),
    search.highlightSelectionMatches(),
    view.keymap.of([...commands.defaultKeymap, ...search.searchKeymap]),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: 0 }),
    EditorView.editorAttributes.of({ class: "ide-cm" }),
  ];
}

export const readOnly = state.EditorState.readOnly.of(true);

/** Brackets also close before a quote, where most placeholders stand. */
function closing(kind) {
  const own = kind === "python" && { brackets: [..."([{'\"", "'''", '"""'], stringPrefixes: ["f", "r", "b", "rf", "fr"] };
  return { ...own, before: ")]}:;>,'\"" };
}

const UNTIL_ANOTHER_KEY_MS = 86_400_000;
let tabbing = false;
for (const type of ["keydown", "keyup", "pointerdown"]) {
  addEventListener(type, (event) => (tabbing = type === "keydown" && event.key === "Tab"), true);
}

/** Whoever tabs through the page passes the editor, instead of indenting a draft that saves itself. */
const tabPassesThrough = EditorView.domEventObservers({
  focus: (_, editor) => editor.setTabFocusMode(tabbing && UNTIL_ANOTHER_KEY_MS),
  mousedown: (_, editor) => editor.setTabFocusMode(false),
});

export function writing(kind) {
  return [
    commands.history(),
    state.EditorState.allowMultipleSelections.of(true),
    language.indentUnit.of(kind === "python" ? "    " : "  "),
    language.indentOnInput(),
    autocomplete.closeBrackets(),
    state.Prec.high(state.EditorState.languageData.of(() => [{ closeBrackets: closing(kind) }])),
    view.highlightActiveLine(),
    view.highlightActiveLineGutter(),
    view.rectangularSelection(),
    view.dropCursor(),
    state.Prec.high(view.keymap.of([...autocomplete.closeBracketsKeymap, ...commands.historyKeymap])),
    view.keymap.of([{ key: "Tab", run: autocomplete.acceptCompletion }, commands.indentWithTab]),
    tabPassesThrough,
  ];
}

/** Only what differs is changed, so the cursor and the scroll position stay. */
export function changesTo(editor, text) {
  const differences = merge.diff(editor.state.doc.toString(), text, { scanLimit: 500, timeout: 100 });
  return differences.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: text.slice(fromB, toB) }));
}

export function replaceText(editor, text, { undoable = true } = {}) {
  const annotations = undoable ? commands.isolateHistory.of("full") : state.Transaction.addToHistory.of(false);
  editor.dispatch({ changes: changesTo(editor, text), annotations });
}
