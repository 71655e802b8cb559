// A task's editor, joined to its draft, its analysis, time travel and Run.
import { commands, state, view } from "../../vendor/codemirror.js";
import { toast } from "../toast.js";
import { showConflict } from "./conflict.js";
import { address, ask, canDevelop, forget, recall, remember } from "./context.js";
import { Draft } from "./draft.js";
import { readOnly, reading, replaceText, writing } from "./editor.js";
import { following } from "./following.js";
import { completion, marking, placeholders } from "./placeholders.js";
import { countProblems, markProblems, problemMarks, toggleProblemList } from "./problems.js";
import { showSaveStatus } from "./save-status.js";
import { TimeTravel } from "./time-travel.js";

const FIELDS = { history: commands.historyField };
const DIALOG_WAIT = 3_000;
const TAB_WAIT = 2_000;
const wrapping = new state.Compartment();
const EXAMPLES = {
  sql: "SELECT * FROM orders WHERE day = '${sys_biz_day}'",
  python: 'print("${sys_biz_day}")',
  shell: 'echo "${sys_biz_day}"',
};

export class Script {
  // A promise until the first answer, so that completion waits for it.
  #firstNames;
  #names = new Promise((resolve) => (this.#firstNames = resolve));
  #travel = null;
  #askedToRunAt = 0;
  #hasOfferedConflict = false;

  constructor(tab) {
    this.tab = tab;
    const stored = JSON.parse(tab.find(".ide-work > script").textContent);
    this.draft = new Draft(tab.item.id, stored, this);
    this.analyse = following(address(`${tab.key}/analysis/`), () => ({ script: this.draft.text }), (answer) => this.#mark(answer));
    this.view = new view.EditorView({ parent: tab.find(".ide-code > .ide-editor"), state: this.#firstState() });
    tab.find("[data-run]")?.addEventListener("click", () => this.run());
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
    if (this.#travel?.isOpen) this.#travel.follow();
  }

  catchUp() {
    this.draft.catchUp();
    this.refresh();
  }

  replace(text, options) {
    replaceText(this.view, text, options);
  }

  showStatus() {
    if (!canDevelop) return;
    showSaveStatus(this.tab, this.draft, () => this.offerConflict());
    const isConflict = this.draft.status === "conflict";
    const isInTheWay = this.tab.panel.hidden || document.querySelector("dialog:modal");
    if (isConflict && !this.#hasOfferedConflict && !isInTheWay) this.offerConflict();
    this.#hasOfferedConflict = isConflict;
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
    const values = { selection: selected, first_line: doc.lineAt(selection.main.from).number, attempt };
    this.#askedToRunAt = Date.now();
    ask("post", `${this.tab.key}/run-dialog/`, values, this.tab.panel);
  }

  /** Keep the cursor and the undo history for when this task is opened again. */
  park() {
    const name = `editor.${this.tab.item.id}`;
    if (!remember(name, this.view.state.toJSON(FIELDS), sessionStorage)) forget(name, sessionStorage);
  }

  async close() {
    this.park();
    this.view.destroy();
    this.#travel?.view.destroy();
    if (await this.draft.close()) return;
    toast(`${this.tab.item.name} is not saved yet. Your typing comes back when you open it in this browser.`, { kind: "warning" });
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
      reading(kind, "Script"),
      placeholders,
      canDevelop ? [writing(kind), completion(() => this.#names), view.placeholder(EXAMPLES[kind])] : readOnly,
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

  #updated({ docChanged, selectionSet }) {
    if (docChanged) this.#askedToRunAt = 0;
    if (canDevelop && (docChanged || selectionSet)) this.#labelRun();
    if (!docChanged) return;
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
    this.tab.find("[data-run] > span").textContent = this.#selectedText() ? "Run selection" : "Run";
  }

  #mark(answer) {
    if (!this.view.dom.isConnected) return;
    this.#firstNames(answer.names);
    this.#names = answer.names;
    this.view.dispatch({ effects: marking(answer) });
    markProblems(this.view, answer.problems, this.tab.key);
    countProblems(this.tab.find("[data-problems]"), answer.problems);
  }

  #toggleTravel(button) {
    this.#travel ??= new TimeTravel(this.tab, this.view);
    this.#travel.toggle();
    button.ariaPressed = this.#travel.isOpen;
    // Each text has half the width, and wrapping both keeps their lines near each other.
    this.view.dispatch({ effects: wrapping.reconfigure(this.#travel.isOpen ? view.EditorView.lineWrapping : []) });
  }
}
