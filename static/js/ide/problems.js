// The server's errors and warnings, marked on their lines with their ways out.
import { gettext, ngettext } from "../i18n.js";
import { lint, view } from "../../vendor/codemirror.js";
import { icon } from "../dom.js";
import { request } from "../request.js";
import { address, announce, canDevelop } from "./context.js";

export const problemMarks = [lint.lintGutter(), view.keymap.of(lint.lintKeymap)];

function actions({ fix, edgeFrom, ignore }, key) {
  const change = (path, json) => () => request(address(`${key}/${path}/`), { json }).then(() => announce("draft-changed"), () => {});
  const write = (editor, from, to) => {
    editor.dispatch({ changes: { from, to, insert: fix }, userEvent: "input.fix" });
    editor.focus();
  };
  return [
    fix !== null && { name: gettext("Write {fix}", { fix }), apply: write },
    edgeFrom && { name: gettext("Add the edge"), apply: change("edge", { task_id: edgeFrom }) },
    ignore && { name: gettext("Ignore"), apply: change("ignore", { name: ignore }) },
  ].filter(Boolean);
}

export function markProblems(editor, problems, key) {
  const { doc } = editor.state;
  const diagnostics = problems.map((problem) => {
    const line = doc.line(Math.min(problem.line ?? 1, doc.lines));
    const [from, to] = problem.range ?? [line.from, problem.line ? line.to : line.from];
    const severity = problem.warning ? "warning" : "error";
    return { from, to, severity, message: problem.message, actions: canDevelop ? actions(problem, key) : [] };
  });
  editor.dispatch(lint.setDiagnostics(editor.state, diagnostics));
  if (!problems.length) lint.closeLintPanel(editor);
}

/** Move problems along with an edit. One whose text was touched waits for the next check. */
export function followEdit(problems, changes) {
  const untouched = problems.filter(({ range }) => !range || !changes.touchesRange(...range));
  return untouched.map((problem) => ({ ...problem, range: problem.range?.map((at) => changes.mapPos(at)) }));
}

export function countProblems(button, problems) {
  const hasErrors = problems.some(({ warning }) => !warning);
  const words = hasErrors ? ngettext("{count} problem", "{count} problems", problems.length) : ngettext("{count} warning", "{count} warnings", problems.length);
  button.hidden = !problems.length;
  button.dataset.problems = hasErrors ? "error" : "warning";
  button.replaceChildren(icon(hasErrors ? "circle-alert" : "triangle-alert"), words);
}

export const toggleProblemList = (editor) => lint.closeLintPanel(editor) || lint.openLintPanel(editor);
