// What only a SQL task has: its source, completion, Format, Explain, and Run for one statement.
import { sql, state, view } from "../../vendor/codemirror.js";
import { catalogOf, catalogs } from "../catalog/store.js";
import { gettext } from "../i18n.js";
import { address, announce, canDevelop, showInModal } from "../ide/context.js";
import { request } from "../request.js";
import { toast } from "../toast.js";
import { passEnter, sqlCompletion } from "./completion.js";
import { SourcePicker } from "./source-picker.js";

const MYSQL = sql.SQLDialect.define({ ...sql.MySQL.spec, backslashEscapes: true });
const DIALECTS = {
  mysql: MYSQL,
  doris: MYSQL,
  starrocks: MYSQL,
  hive: MYSQL,
  spark: MYSQL,
  sqlite: sql.SQLite,
  tsql: sql.MSSQL,
};
const FLASH = 700;
const setAim = state.StateEffect.define();
const aimField = state.StateField.define({
  create: () => view.Decoration.none,
  update: (marks, { effects, changes }) => effects.find((effect) => effect.is(setAim))?.value ?? marks.map(changes),
  provide: (field) => view.EditorView.decorations.from(field),
});

export class SqlTools {
  #dialect = sql.PostgreSQL;
  #language = new state.Compartment();
  #isBusy = false;
  #load = () => canDevelop && this.source && !this.script.tab.panel.hidden && catalogOf(this.source.id).load();

  constructor(script) {
    this.script = script;
    this.bar = script.tab.find(".ide-sql-bar");
    this.picker = new SourcePicker(this.bar);
    this.bar.addEventListener("click", ({ target }) => this[target.closest("[data-tool]")?.dataset.tool]?.());
    this.complete = sqlCompletion(() => ({ catalog: this.source && catalogOf(this.source.id), dialect: this.#dialect }));
    catalogs.addEventListener("outdated", this.#load);
  }

  get extensions() {
    const keys = [
      { key: "Mod-Shift-Enter", run: () => (this.runStatement(), true) },
      { key: "Mod-Shift-e", run: () => (this.explain(), true) },
      { key: "Enter", run: passEnter },
      // By its place, because Alt changes the letter on a Mac.
      { any: (editor, { code, altKey, shiftKey, ctrlKey }) => code === "KeyF" && altKey && shiftKey && !ctrlKey && (this.format(), true) },
    ];
    return [this.#language.of([]), aimField, canDevelop ? state.Prec.highest(view.keymap.of(keys)) : []];
  }

  get source() {
    return this.picker.source;
  }

  follow(analysis) {
    if (!this.picker.follow(analysis)) return;
    this.#dialect = DIALECTS[this.source?.dialect] ?? sql.PostgreSQL;
    this.script.view.dispatch({ effects: this.#language.reconfigure(this.#dialect === sql.PostgreSQL ? [] : this.#dialect.extension) });
    this.#load();
  }

  async runStatement() {
    const shown = this.source && [this.source.id, this.source.development];
    await this.#ask("statement", { shown }, ({ range: [from, to], run }, asked) => {
      if (run) announce("run-started", { ...run, key: this.script.tab.key });
      else this.script.openDialog({ selection: asked.sliceDoc(from, to), first_line: asked.doc.lineAt(from).number });
      if (asked.doc === this.script.view.state.doc) this.#flash(from, to);
    });
  }

  async explain() {
    await this.#ask("explain", {}, showInModal);
  }

  async format() {
    await this.#ask("format", {}, ({ script }, asked) => {
      if (asked.doc === this.script.view.state.doc) this.script.replace(script);
      else toast(gettext("The script changed meanwhile, so it was not formatted. Try again."), { kind: "warning" });
    });
  }

  close() {
    catalogs.removeEventListener("outdated", this.#load);
  }

  async #ask(path, extra, use) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.bar.ariaBusy = true;
    this.script.view.focus();
    // Its parameters' rows are read from the saved draft.
    if (this.script.draft.isDirty && path !== "format") await this.script.draft.flush();
    const asked = this.script.view.state;
    const [start, end] = [asked.selection.main.from, asked.selection.main.to].map((at) => [...asked.sliceDoc(0, at)].length);
    const json = { script: asked.doc.toString(), start, end, ...extra };
    const answer = await request(address(`${this.script.tab.key}/${path}/`), { json }).catch(() => null);
    this.#isBusy = this.bar.ariaBusy = false;
    if (answer && this.bar.isConnected) use(answer, asked);
  }

  #flash(from, to) {
    const show = (marks) => this.bar.isConnected && this.script.view.dispatch({ effects: setAim.of(view.Decoration.set(marks)) });
    show(view.Decoration.mark({ class: "ide-aimed" }).range(from, to));
    setTimeout(() => show([]), FLASH);
  }
}
