import { gettext } from "../i18n.js";
import { toast } from "../toast.js";

/** Apply {start, end, fix} changes in the editor nearest to the table, as one step of its undo. */
export async function fixScript(table, fixes) {
  const { view } = await import("../../vendor/codemirror.js");
  let editor;
  for (let around = table; around && !editor; around = around.parentElement) {
    editor = [...around.querySelectorAll(".cm-editor")].find((found) => found.checkVisibility());
  }
  if (!editor) return toast(gettext("Open the script to change it."), { kind: "info" });
  const editing = view.EditorView.findFromDOM(editor);
  // The server counts code points, and the editor UTF-16 units.
  const characters = [...editing.state.doc.toString()];
  const offset = (count) => characters.slice(0, count).join("").length;
  editing.dispatch({ changes: fixes.map(({ start, end, fix }) => ({ from: offset(start), to: offset(end), insert: fix })) });
}
