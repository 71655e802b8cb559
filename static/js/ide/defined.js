// A task that has a definition: its kind's own editor, joined to the draft, the SQL and Run.
import { view } from "../../vendor/codemirror.js";
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { SourcePicker } from "../writing/source-picker.js";
import { showDefinitionConflict } from "./conflict.js";
import { address, canDevelop, fill } from "./context.js";
import { Drafted } from "./drafted.js";
import { readOnly, reading, replaceText } from "./editor.js";
import { following } from "./following.js";
import { marking, placeholders } from "./placeholders.js";
import { countProblems } from "./problems.js";
import { TimeTravel } from "./time-travel.js";

const EDITORS = {
  table: () => import("../tables/editor.js"),
  dataset: () => import("../datasets/editor.js"),
  dataflow: () => import("../dataflows/editor.js"),
};

/**
 * The default export of a kind's editor is made with (the root of its fragment, this),
 * has show(definition), and may have follow(analysis), reveal(name), insert(text), focus() and close().
 * The draft's text is the definition as JSON.
 */
export class Defined extends Drafted {
  canEdit = canDevelop;
  isTyped = false;
  editor = null;
  #travel = null;
  #analysis = null;
  #reported = [];

  constructor(tab) {
    super(tab);
    this.sql = new SourcePicker(tab.find(".ide-sql-bar"));
    this.pane = tab.find(".ide-generated");
    this.list = tab.find(".ide-problem-list");
    const empty = view.placeholder(gettext("The SQL appears here once the definition has no problems."));
    this.view = new view.EditorView({
      parent: this.pane.querySelector(".ide-editor"),
      extensions: [reading("sql", gettext("Generated SQL")), readOnly, placeholders, view.EditorView.lineWrapping, empty],
    });
    this.analyse = following(address(`${tab.key}/analysis/`), () => ({ script: "" }), (answer) => this.#follow(answer));
    tab.find("[data-problems]").addEventListener("click", () => (this.list.hidden = !this.list.hidden));
    tab.find("[data-travel]").addEventListener("click", () => this.#showBeside(this.#travel?.isOpen ? null : "travel"));
    tab.find("[data-sql]").addEventListener("click", () => this.#showBeside(this.pane.hidden ? "sql" : null));
    tab.panel.addEventListener("keydown", this.#saveOnKey);
    this.showStatus();
    if (canDevelop) this.draft.recover();
    this.refresh();
  }

  get source() {
    return this.sql.source;
  }

  /** Load the kind's editor, unless it is there already. */
  async open() {
    const holder = this.tab.find(".ide-definition");
    await fill(holder);
    const root = holder.firstElementChild;
    if (!root) return;
    const { default: Editor } = await EDITORS[this.tab.item.kind]();
    if (this.editor || !root.isConnected) return;
    this.editor = new Editor(root, this);
    this.replace(this.draft.text);
    if (this.#analysis) this.editor.follow?.(this.#analysis);
  }

  change(definition) {
    if (canDevelop) this.draft.edited(JSON.stringify(definition));
  }

  flush() {
    return this.draft.flush();
  }

  /** Problems that the kind's editor found, to count and list with the others. */
  report(problems) {
    this.#reported = problems;
    this.#listProblems();
  }

  refresh() {
    this.analyse();
    if (this.#travel?.isOpen) this.#travel.follow();
  }

  replace(text) {
    if (text !== this.draft.text) this.draft.edited(text);
    this.editor?.show(JSON.parse(text));
  }

  insert(text) {
    this.editor?.insert?.(text);
  }

  focus() {
    this.editor?.focus?.();
  }

  offerConflict() {
    showDefinitionConflict(this.draft, this.tab.item);
  }

  goToLine(number) {
    this.#showBeside("sql");
    const { doc } = this.view.state;
    this.view.dispatch({ selection: { anchor: doc.line(Math.min(number, doc.lines)).from }, scrollIntoView: true });
  }

  run(attempt = "") {
    if (canDevelop) this.openDialog({ attempt });
  }

  async close() {
    this.tab.panel.removeEventListener("keydown", this.#saveOnKey);
    this.editor?.close?.();
    this.view.destroy();
    this.#travel?.view.destroy();
    await super.close();
  }

  #saveOnKey = (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.flush();
  };

  #follow(analysis) {
    if (!this.view.dom.isConnected) return;
    this.#analysis = analysis;
    this.sql.follow(analysis);
    replaceText(this.view, analysis.script, { undoable: false });
    this.view.dispatch({ effects: marking(analysis) });
    this.#listProblems();
    this.editor?.follow?.(analysis);
  }

  #listProblems() {
    const all = [...(this.#analysis?.problems ?? []), ...this.#reported];
    const problems = [...new Map(all.map((problem) => [`${problem.name} ${problem.message}`, problem])).values()];
    countProblems(this.tab.find("[data-problems]"), problems);
    this.list.hidden ||= !problems.length;
    this.list.replaceChildren(
      ...problems.map(({ name, message, warning, line }) => {
        const button = element("button", { class: warning ? "text-warning" : "text-danger" }, icon(warning ? "triangle-alert" : "circle-alert"), message);
        // Only a parameter's problem has a line, which is of the generated SQL.
        button.addEventListener("click", () => (line ? this.tab.showSide("parameters") : this.editor?.reveal?.(name) || this.tab.showSide("settings")));
        return button;
      }),
    );
  }

  /** The SQL and time travel take turns in the room beside the editor. */
  #showBeside(name) {
    if (name === "travel") this.#travel ??= new TimeTravel(this.tab, this.view);
    if (this.#travel && this.#travel.isOpen !== (name === "travel")) this.#travel.toggle();
    this.pane.hidden = name !== "sql";
    this.tab.find("[data-travel]").ariaPressed = name === "travel";
    this.tab.find("[data-sql]").ariaPressed = name === "sql";
  }
}
