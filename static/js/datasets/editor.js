// A dataset task's editor (templates/datasets/editor.html), as the IDE's Defined drives it.
import { Form } from "../dataflows/form.js";
import { variablesOf } from "../dataflows/variables.js";
import { element } from "../dom.js";
import { gettext } from "../i18n.js";
import { request } from "../request.js";
import { nameUpload } from "./dialog.js";
import "./first-rows.js";

export default class DatasetEditor {
  #reading = {};
  #known = { datasets: [], variables: [] };
  #columns = [];
  #analysis = { problems: [] };
  #isUploading = false;
  #listening = new AbortController();

  constructor(root, host) {
    Object.assign(this, { root, host, url: root.dataset.url });
    this.form = new Form(root.querySelector("form"), host, (reading) => this.#edited(reading));
    this.sample = root.querySelector("first-rows");
    const listen = (type, handle) => document.addEventListener(type, handle, { signal: this.#listening.signal });
    listen("click", ({ target }) => target.closest("dialog") || (this.#isUploading = root.contains(target.closest("[data-upload]"))));
    listen("table-uploaded", ({ detail }) => this.#isUploading && nameUpload(root.dataset.edit, detail));
    listen("dataset-saved", ({ detail }) => Number(detail.task) === host.tab.item.id && this.#edited({ ...this.#reading, name: detail.name }));
    root.addEventListener("rows-sampled", ({ detail }) => {
      if (detail.columns) this.#columns = detail.columns.map((name) => [name, ""]);
      this.#draw();
    });
  }

  show(definition) {
    this.#reading = definition ?? {};
    this.#draw({ force: true });
  }

  async follow(analysis) {
    this.#analysis = analysis;
    this.#known = await request(`${this.url}outline/`, { quiet: true }).catch(() => this.#known);
    if (analysis !== this.#analysis) return;
    this.#draw();
    if (analysis.script) this.sample?.load(`${this.url}sample/`, JSON.stringify([analysis.script, analysis.values, this.host.source]));
    else this.sample?.say(gettext("The rows appear once a dataset is chosen and the task has no problems."));
  }

  reveal(name) {
    return this.form.reveal(name);
  }

  focus() {
    this.form.reveal("name");
  }

  close() {
    this.#listening.abort();
    this.form.clear();
  }

  #edited(reading) {
    const isOther = reading.name !== this.#reading.name;
    this.#reading = reading;
    this.host.change(reading);
    if (!isOther) return;
    this.#columns = [];
    this.host.flush();
    this.#draw();
  }

  #draw({ force } = {}) {
    const { form, host } = this;
    const { datasets, variables } = this.#known;
    const about = datasets.find(({ name }) => name === this.#reading.name)?.description;
    form.columns = this.#columns;
    form.show(this.#reading, [this.#known, this.#reading.name, this.#columns, force && Math.random()], () => [
      form.row(
        form.field(gettext("Dataset"), form.select("name", datasets.map(({ name }) => name))),
        form.field(gettext("Only rows where (optional)"), form.expression("filter", "amount > 100")),
      ),
      about ? element("p", { class: "help" }, about) : "",
      variablesOf(host, variables, this.#columns),
    ]);
    form.mark(this.#analysis.problems.filter(({ name, line }) => !line && ["name", "filter"].includes(name)));
  }
}
