// A task's editor, joined to its draft, its analysis, time travel and Run.
import { gettext } from "../i18n.js";
import { commands, state, view } from "../../vendor/codemirror.js";
import "../writing/run-watch.js";
import { SqlTools } from "../writing/sql-tools.js";
import { showConflict } from "./conflict.js";
import { address, canDevelop, forget, recall, remember } from "./context.js";
import { Drafted } from "./drafted.js";
import { readOnly, reading, replaceText, writing } from "./editor.js";
import { following } from "./following.js";
import { completion, marking, placeholders } from "./placeholders.js";
import { countProblems, followEdit, markProblems, problemMarks, toggleProblemList } from "./problems.js";
import { TimeTravel } from "./time-travel.js";

const FIELDS = { history: commands.historyField };
const DIALOG_WAIT = 3_000;
const TAB_WAIT = 2_000;
// Long enough that a word is seldom marked while it is being typed.
const SYNTAX_PAUSE = 500;
const wrapping = new state.Compartment();
const EXAMPLES = {
  sql: "SELECT * FROM orders WHERE day = '${sys_biz_day}'",
  python: 'print("${sys_biz_day}")',
  shell: 'echo "${sys_biz_day}"',
};

export class Script extends Drafted {
  isTyped = true;
  // A promise until the first answer, so that completion waits for it.
  #firstNames;
  #names = new Promise((resolve) => (this.#firstNames = resolve));
  #travel = null;
  #problems = { values: [], syntax: [] };
  #askedToRunAt = 0;

  constructor(tab) {
    super(tab);
    const body = () => ({ script: this.draft.text });
    this.analyse = following(address(`${tab.key}/analysis/`), body, (answer) => this.#mark(answer));
    const checked = ({ problems = [] }) => this.#showProblems({ syntax: problems });
    this.checkSyntax = following(address(`${tab.key}/syntax/`), body, checked, checked, SYNTAX_PAUSE);
    this.sql = tab.item.kind === "sql" ? new SqlTools(this) : null;
    this.view = new view.EditorView({ parent: tab.find(".ide-code > .ide-editor"), state: this.#firstState() });
    tab.find("[data-problems]").addEventListener("click", () => toggleProblemList(this.view));
    tab.find("[data-travel]").addEventListener("click", ({ currentTarget }) => this.#toggleTravel(currentTarget));
    if (canDevelop) {
      this.showStatus();
      this.draft.recover();
      this.#labelRun();
    }
    // What was parked may be older than the draft.
    this.replace(this.draft.text, { undoable: false });
    this.view.dispatch({ scrollIntoView: true });
    this.refresh();
  }

  /** Read the script again, after a change to it or to what it depends on. */
  refresh() {
    this.analyse();
    if (canDevelop) this.checkSyntax();
    if (this.#travel?.isOpen) this.#travel.follow();
  }

  replace(text, options) {
    replaceText(this.view, text, options);
  }

  insert(text) {
    this.view.dispatch(this.view.state.replaceSelection(text), { scrollIntoView: true, userEvent: "input.paste" });
    this.view.focus();
  }

  focus() {
    this.view.focus();
  }

  offerConflict() {
    showConflict(this.draft, this.view, this.tab.item);
  }

  goToLine(number) {
    const { doc } = this.view.state;
    const anchor = doc.line(Math.min(number, doc.lines)).from;
    this.view.dispatch({ selection: { anchor }, effects: view.EditorView.scrollIntoView(anchor, { y: "center" }) });
    this.view.focus();
  }

  tellParameters() {
    this.tab.find("task-parameters")?.follow?.(this.draft.text);
  }

  run(attempt = "") {
    if (!canDevelop) return;
    const { doc, selection } = this.view.state;
    const selected = attempt ? "" : this.#selectedText();
    this.openDialog({ selection: selected, first_line: doc.lineAt(selection.main.from).number, attempt });
  }

  openDialog(values) {
    // Leaving the editor ends the wait, so none begins from outside it.
    if (this.view.hasFocus) this.#askedToRunAt = Date.now();
    super.openDialog(values);
  }

  /** Keep the cursor and the undo history for when this task is opened again. */
  park() {
    const name = `editor.${this.tab.item.id}`;
    if (!remember(name, this.view.state.toJSON(FIELDS), sessionStorage)) forget(name, sessionStorage);
  }

  async close() {
    this.park();
    this.view.destroy();
    this.sql?.close();
    this.#travel?.view.destroy();
    await super.close();
  }

  #firstState() {
    const { kind, id } = this.tab.item;
    const keys = [
      { key: "Mod-Enter", run: () => (this.run(), true) },
      // An Enter that beats the Run dialog is meant for it, and must not replace the selection.
      { key: "Enter", run: () => Date.now() - this.#askedToRunAt < DIALOG_WAIT },
      { key: "Mod-s", run: () => (this.draft.flush(), true) },
    ];
    const extensions = [
      wrapping.of([]),
      problemMarks,
      this.sql?.extensions ?? [],
      reading(kind, gettext("Script")),
      placeholders,
      canDevelop ? [writing(kind), completion(() => this.#names, this.sql?.complete), view.placeholder(EXAMPLES[kind])] : readOnly,
      state.Prec.highest(view.keymap.of(keys)),
      view.EditorView.domEventHandlers({ blur: () => void (this.#askedToRunAt = 0) }),
      // Tab leaves the editor after any Escape, even one that a completion in the making takes.
      view.EditorView.domEventObservers({ keydown: ({ key }, editor) => key === "Escape" && editor.setTabFocusMode(TAB_WAIT) }),
      view.EditorView.updateListener.of((update) => this.#updated(update)),
    ];
    const parked = recall(`editor.${id}`, null, sessionStorage);
    const { EditorState } = state;
    return parked ? EditorState.fromJSON(parked, { extensions }, FIELDS) : EditorState.create({ doc: this.draft.text, extensions });
  }

  #updated({ docChanged, selectionSet, changes }) {
    if (docChanged) this.#askedToRunAt = 0;
    if (canDevelop && (docChanged || selectionSet)) this.#labelRun();
    if (!docChanged) return;
    for (const [sort, problems] of Object.entries(this.#problems)) this.#problems[sort] = followEdit(problems, changes);
    this.draft.edited(this.view.state.doc.toString());
    this.refresh();
    this.tellParameters();
  }

  #selectedText() {
    const { doc, selection } = this.view.state;
    const { from, to } = selection.main;
    // With the indentation before it, which Python needs to line it up with the lines below.
    const before = doc.sliceString(doc.lineAt(from).from, from);
    const text = doc.sliceString(from, to);
    return text.trim() && to - from < doc.length ? (before.trim() ? "" : before) + text : "";
  }

  #labelRun() {
    this.tab.find("[data-run] > span").textContent = this.#selectedText() ? gettext("Run selection") : gettext("Run");
  }

  #mark(answer) {
    if (!this.view.dom.isConnected) return;
    this.#firstNames(answer.names);
    this.#names = answer.names;
    this.view.dispatch({ effects: marking(answer) });
    this.sql?.follow(answer);
    this.#showProblems({ values: answer.problems });
  }

  #showProblems(found) {
    if (!this.view.dom.isConnected) return;
    const { values, syntax } = Object.assign(this.#problems, found);
    markProblems(this.view, [...values, ...syntax], this.tab.key);
    countProblems(this.tab.find("[data-problems]"), [...values, ...syntax]);
  }

  #toggleTravel(button) {
    this.#travel ??= new TimeTravel(this.tab, this.view);
    this.#travel.toggle();
    button.ariaPressed = this.#travel.isOpen;
    // Each text has half the width, and wrapping both keeps their lines near each other.
    this.view.dispatch({ effects: wrapping.reconfigure(this.#travel.isOpen ? view.EditorView.lineWrapping : []) });
  }
}
