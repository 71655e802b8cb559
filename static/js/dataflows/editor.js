// The dataflow editor (templates/dataflows/editor.html), as the IDE's Defined drives it.
import "../canvas/graph-view.js";
import { catalogOf } from "../catalog/store.js";
import { writtenName } from "../datasets/dialog.js";
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { openMenu } from "../overlays.js";
import { toast } from "../toast.js";
import * as edits from "./edits.js";
import { Form } from "./form.js";
import { KINDS } from "./kinds.js";
import { Knowledge } from "./knowledge.js";
import { showSteps } from "./nodes.js";
import { stepForm } from "./step-forms.js";
import { StepResult } from "./step-result.js";
import { changeVariables } from "./variables.js";

const MOST_UNDOS = 200;

export default class DataflowEditor {
  #steps = [];
  #selected;
  // Earlier and undone lists of steps, and the field of the last edit: typing in one is undone at once.
  #past = [];
  #undone = [];
  #typedIn;
  // The offer to undo a deletion, which lasts until the next change.
  #deleted;
  // Counts the times that the steps changed other than through the form.
  #replacements = 0;
  #analysis = {};
  // The graph drops its selection when a step is renamed, which is no choice of the user's.
  #isDrawing = false;
  // Inputs whose table was just chosen, and which take all its columns when those are known.
  #filling = new Set();

  constructor(root, host) {
    Object.assign(this, { root, host });
    this.known = new Knowledge(root.dataset.url);
    this.graph = root.querySelector("graph-view");
    this.graph.linking.prompt = ({ name }) => gettext("Which step reads {name}? Click it, or use the arrows and Enter. Escape cancels.", { name });
    this.form = new Form(root.querySelector(".step-form"), host, (step, path) => this.#edited(step, path));
    this.result = new StepResult(root.querySelector(".step-result"), root.dataset.url, host.canEdit);
    this.menu = root.querySelector("[data-flow=menu]");
    const buttons = (css) => Object.entries(KINDS).map(([kind, { label, icon: mark }]) => element("button", { type: "button", class: css, "data-add": kind }, icon(mark), label));
    root.querySelector(".flow-palette")?.append(...buttons("button ghost small"));
    this.menu?.querySelector("hr").before(...buttons(null));
    this.#listen();
  }

  show(definition) {
    const steps = definition?.steps ?? [];
    if (this.#steps.length) this.#remember();
    this.#steps = steps;
    this.#replacements++;
    this.#draw();
    if (!this.#step && steps.length) this.graph.select(steps.at(-1).name);
  }

  async follow(analysis) {
    this.#analysis = analysis;
    this.form.names = analysis.names;
    const { source, canEdit } = this.host;
    if (source && canEdit) catalogOf(source.id).load().then(() => this.#draw());
    await this.#inspect();
    if (!canEdit) return;
    await this.known.check(JSON.stringify([this.#steps, this.#setting]));
    const place = (name) => `steps[${this.#steps.findIndex((step) => step.name === name)}]`;
    const worded = (step, { message }) => gettext("Step {step}: {problem}", { step, problem: message });
    this.host.report(this.known.complaints.map(([name, problem]) => ({ ...problem, name: place(name), message: worded(name, problem) })));
    this.#draw();
  }

  reveal(name) {
    const [, index, path] = name.match(/^steps\[(\d+)\]\.?(.*)/) ?? [];
    if (!this.#steps[index]) return name === "steps";
    this.graph.select(this.#steps[index].name, { focus: true });
    this.form.reveal(path);
    return true;
  }

  focus() {
    (this.#steps.length ? this.graph : this.root.querySelector("[data-flow=empty] button"))?.focus();
  }

  close() {
    this.form.clear();
    this.result.view.destroy();
  }

  get #step() {
    return edits.stepNamed(this.#steps, this.#selected);
  }

  /** All that a step's rows depend on, besides its SQL and the data. */
  get #setting() {
    return [this.host.source, this.#analysis.values?.map(({ name, expression, source, value }) => [name, source, expression || value])];
  }

  #listen() {
    const listen = (name, handle) => this.graph.addEventListener(`graph-${name}`, ({ detail }) => handle(detail));
    listen("select", () => this.graph.linking.from || this.#isDrawing || this.#follow(this.graph.selected?.id));
    listen("open", () => this.#enterForm());
    listen("connect", ({ from, to }) => this.#try(() => edits.connected(this.#steps, from.id, to.id), to.id));
    listen("remove", ({ edge }) => (edge ? this.#try(() => edits.disconnected(this.#steps, edge.from, edge.to), edge.to) : this.#delete()));
    listen("menu", ({ at }) => this.menu && openMenu(this.menu, at));
    this.root.addEventListener("click", ({ target }) => {
      const { add, do: action } = target.closest("[data-add], [data-do]")?.dataset ?? {};
      if (add) this.#add(add);
      if (!action) return;
      this.graph.focus();
      ({ link: () => this.graph.linking.start(this.graph.selected), delete: () => this.#delete(), undo: () => this.#undo() })[action]();
    });
    this.graph.frame.addEventListener("keydown", (event) => {
      const [key, isChord] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
      if (!this.host.canEdit || event.altKey || key !== (isChord ? "z" : "a")) return;
      event.preventDefault();
      if (isChord) this.#undo(event.shiftKey);
      else openMenu(this.menu, this.graph.nodes.get(this.#selected)?.element ?? this.graph.querySelector(".graph-find"));
    });
    this.form.root.addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && this.graph.focus());
  }

  #follow(name) {
    if (name === this.#selected) return;
    // A name that is still being typed belongs to the step that was selected.
    if (this.form.root.contains(document.activeElement)) document.activeElement.blur();
    this.#selected = name;
    this.result.forget();
    this.#drawForm();
    this.#inspect();
  }

  #enterForm() {
    const fields = [...this.form.root.querySelectorAll("[data-field]")].filter((field) => !field.closest("header"));
    this.form.reveal(fields[0]?.dataset.field ?? "name");
  }

  #add(kind) {
    const build = () => {
      const steps = edits.added(this.#steps, kind, this.#step);
      const step = steps.at(-1);
      if (kind === "select") step.columns = this.known.columnsOf(step.from[0]).map(([column]) => ({ column }));
      return steps;
    };
    if (this.#try(build, (steps) => steps.at(-1).name)) this.#enterForm();
  }

  #delete() {
    const step = this.#step;
    if (!step) return;
    this.#try(() => edits.removed(this.#steps, step.name), edits.inputsOf(step)[0]);
    const after = this.#steps;
    const undo = () => this.#steps === after && this.#undo();
    this.#deleted = toast(gettext("Deleted {name}.", { name: step.name }), { action: { label: gettext("Undo"), run: undo } });
  }

  #undo(isRedo = false) {
    const [from, to] = isRedo ? [this.#undone, this.#past] : [this.#past, this.#undone];
    if (!from.length) return;
    this.#deleted?.remove();
    to.push(this.#steps);
    this.#typedIn = undefined;
    this.#replace(from.pop(), this.#selected);
  }

  #remember(typedIn) {
    this.#deleted?.remove();
    if (!typedIn || typedIn !== this.#typedIn) this.#past = [...this.#past.slice(-MOST_UNDOS), this.#steps];
    [this.#typedIn, this.#undone] = [typedIn, []];
  }

  /** Make a change to the graph and select a step, or say why it cannot be made. */
  #try(change, select, options) {
    try {
      const steps = change();
      this.#remember();
      this.#replace(steps, typeof select === "function" ? select(steps) : select, options);
      return true;
    } catch (error) {
      if (!(error instanceof edits.Refusal)) throw error;
      this.graph.say(error.message, "warning");
      return false;
    }
  }

  #replace(steps, select, { focus = true } = {}) {
    this.#steps = steps;
    this.#replacements++;
    this.host.change({ steps });
    this.host.flush();
    this.#draw();
    this.graph.select(select, { focus });
  }

  #edited({ typed, ...step }, path) {
    const old = this.#step;
    if (path === "name") return this.#rename(old, step.name);
    if (step.from) step.from = Array.from(step.from, (name) => name ?? "");
    if (step.kind === "input" && ["table", "dataset"].includes(path)) {
      step[path === "table" ? "dataset" : "table"] = "";
      this.#filling.add(step.name);
    }
    if (typed) {
      const names = typed.split(/[,，、;\t]/).map((name) => name.trim()).filter(Boolean);
      step.columns = [...new Map([...names.map((name) => ({ name })), ...(step.columns ?? [])].map((column) => [column.name, column])).values()];
      this.#replacements++;
    }
    this.#remember(`${step.name} ${path}`);
    this.#steps = edits.replaced(this.#steps, step);
    this.host.change({ steps: this.#steps });
    if (/^(from|dataset|typed)/.test(path)) this.host.flush();
    // Later, since the control that made this edit is still in its handler.
    queueMicrotask(() => this.#draw());
  }

  #rename({ name: old, kind }, name) {
    // Later, so that the focus has moved on to where Tab or a click takes it.
    setTimeout(() => {
      const selected = this.#selected === old ? name : this.#selected;
      const rename = () => {
        const steps = edits.renamed(this.#steps, old, name);
        this.#selected = selected;
        return steps;
      };
      if (!edits.stepNamed(this.#steps, old)) return;
      if (this.#try(rename, selected, { focus: false })) return kind === "output" && changeVariables(this.host, "output-name", { old, new: name });
      this.#replacements++;
      this.#draw();
    });
    this.#drawForm();
  }

  async #inspect() {
    const step = this.#step;
    const isSaved = !this.host.draft.isDirty;
    const asksSource = step?.kind === "input" && (step.table || step.dataset) && this.host.canEdit && isSaved;
    const [sql] = await Promise.all([this.known.outline(step?.name), asksSource && this.known.askOffered(step)]);
    if (asksSource) this.#fill(step.name);
    if (sql !== null && step && step.name === this.#selected && isSaved) this.result.show(step.name, sql, this.#setting);
    this.#draw();
  }

  #fill(name) {
    const step = edits.stepNamed(this.#steps, name);
    const { columns } = step ? this.known.offered(step) : {};
    if (!columns || !this.#filling.delete(name)) return;
    // A logical table has a partition for each business date, and a reader nearly always means one.
    const dated = [step.date_column, "ds"].find((wanted) => columns.some((column) => column.name === wanted));
    this.#steps = edits.replaced(this.#steps, { ...step, columns, date_column: dated ?? "" });
    this.#replacements++;
    this.host.change({ steps: this.#steps });
    this.host.flush();
  }

  #draw() {
    if (!this.root.isConnected) return;
    this.root.querySelector("[data-flow=empty]").hidden = this.#steps.length > 0;
    this.#isDrawing = true;
    showSteps(this.graph, this.#steps, (name) => this.known.problemsOf(name));
    this.#isDrawing = false;
    this.#drawForm();
  }

  #drawForm() {
    const step = this.#step;
    this.form.root.hidden = this.result.root.hidden = !step;
    this.root.querySelector("[data-flow=unselected]").hidden = Boolean(step);
    if (!step) return this.form.clear();
    const facts = this.#facts(step);
    this.form.columns = facts.inputs[0] ?? [];
    const shape = [step.name, step.mode, step.dataset || "", this.#replacements, facts];
    this.form.show(step, shape, () => stepForm(this.form, this.#step, facts, () => this.#delete()));
    this.form.mark(this.known.problemsOf(step.name));
  }

  /** What a step's form offers. It is drawn again when any of this changes. */
  #facts(step) {
    const { source } = this.host;
    const { listing } = catalogOf(source?.id);
    const outputs = this.#steps.filter(({ kind }) => kind === "output").map(({ name }) => name);
    const outputOf = ({ output }) => (typeof output === "string" ? output : outputs.at(output ? output - 1 : -1));
    const hasTable = ["input", "output"].includes(step.kind);
    return {
      inputs: edits.inputsOf(step).map((name) => this.known.columnsOf(name)),
      readable: edits.readable(this.#steps, step.name),
      tables: hasTable ? listing.tables.map((table) => writtenName(listing.pathOf(table))) : [],
      datasets: this.known.datasets.filter((dataset) => dataset.source === source?.name).map(({ name }) => name),
      offered: this.known.offered(step),
      variables: this.known.variables.filter((variable) => outputOf(variable) === step.name),
    };
  }
}
