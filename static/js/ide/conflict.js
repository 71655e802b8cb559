// Both texts of a conflict, side by side.
import { merge, view } from "../../vendor/codemirror.js";
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { toast } from "../toast.js";
import { readOnly, reading, writing } from "./editor.js";

function button(label, css, run) {
  const node = element("button", { type: "button", class: `button ${css}` }, label);
  node.addEventListener("click", run);
  return node;
}

/** Opens the dialog, and returns it with the place for both texts. */
function openDialog({ theirs }, name, advice, takeTheirs, keep) {
  const texts = element("div", { class: "ide-merge" });
  const dialog = element(
    "dialog",
    { class: "modal ide-conflict", "aria-labelledby": "ide-conflict-title" },
    element("header", { class: "modal-header" }, element("h2", { id: "ide-conflict-title" }, gettext("{name} was changed elsewhere", { name }))),
    element(
      "div",
      { class: "modal-body" },
      element("p", { class: "muted" }, advice),
      element("div", { class: "ide-merge-names" }, element("h3", {}, gettext("Theirs, saved by {name}", { name: theirs.savedBy })), element("h3", {}, gettext("Mine, not saved yet"))),
      texts,
    ),
    element("footer", { class: "modal-footer" }, button(gettext("Decide later"), "ghost", () => dialog.close()), button(gettext("Take theirs"), "", takeTheirs), keep),
  );
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, texts };
}

/** One line for each value, named by its path, so that the two sides differ only where they should. */
function linesOf(value, path = "") {
  if (value === null || value === "" || value === false) return [];
  if (typeof value !== "object") return [`${path}: ${value}`];
  const pathTo = (key) => (Array.isArray(value) ? `${path}[${value[key]?.name || key}]` : path ? `${path}.${key}` : key);
  const keys = Array.isArray(value) ? Object.keys(value) : Object.keys(value).sort();
  return keys.flatMap((key) => linesOf(value[key], pathTo(key)));
}

export function showDefinitionConflict(draft, { name }) {
  if (document.querySelector("dialog.ide-conflict")) return;
  const [theirs, mine] = [draft.theirs.script, draft.text];
  const settle = (text, other) => {
    dialog.close();
    draft.settle(text);
    toast(gettext("The conflict is settled."), { kind: "info", action: { label: gettext("Take the other one"), run: () => draft.editor.replace(other) } });
  };
  const keep = button(gettext("Keep mine"), "primary", () => settle(mine, theirs));
  const { dialog, texts } = openDialog(draft, name, gettext("Choose which definition to keep."), () => settle(theirs, mine), keep);
  const side = (text, label) => ({ doc: linesOf(JSON.parse(text)).join("\n"), extensions: [reading("sql", label), readOnly] });
  const sides = new merge.MergeView({ parent: texts, a: side(theirs, gettext("Their text")), b: side(mine, gettext("My text")), collapseUnchanged: {} });
  dialog.addEventListener("close", () => {
    sides.destroy();
    dialog.remove();
  });
}

export function showConflict(draft, editor, { name, kind }) {
  if (document.querySelector("dialog.ide-conflict")) return;
  const { theirs } = draft;
  const settle = (text, message) => {
    dialog.close();
    draft.settle(text);
    editor.focus();
    toast(message, { kind: "info" });
  };
  const keep = button(gettext("Keep mine"), "primary", () => settle(draft.text, gettext("Undo in the editor brings back their text.")));
  const advice = gettext("Choose one text, or merge them: an arrow copies their change into yours, and you can type on the right.");
  const { dialog, texts } = openDialog(draft, name, advice, () => settle(theirs.script, gettext("Undo in the editor brings back your text.")), keep);
  // The right side is the draft itself, so closing the dialog loses nothing.
  const mirror = view.EditorView.updateListener.of(({ docChanged, changes }) => {
    if (!docChanged) return;
    editor.dispatch({ changes });
    keep.textContent = gettext("Save the merge");
  });
  const sides = new merge.MergeView({
    parent: texts,
    a: { doc: theirs.script, extensions: [reading(kind, gettext("Their text")), readOnly] },
    b: { doc: editor.state.doc, selection: editor.state.selection.asSingle(), extensions: [reading(kind, gettext("My text")), writing(kind), mirror] },
    revertControls: "a-to-b",
    renderRevertControl: () => element("button", { "aria-label": gettext("Copy their change"), title: gettext("Copy their change") }, icon("arrow-right")),
  });
  // It may open in the middle of a word, so typing carries on here.
  sides.b.focus();
  // Escape closes the dialog, so Tab is the only way on to its buttons.
  sides.b.setTabFocusMode(true);
  sides.b.dispatch({ scrollIntoView: true });
  dialog.addEventListener("close", () => {
    sides.destroy();
    dialog.remove();
  });
}
