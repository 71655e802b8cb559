import { element, icon } from "../dom.js";
import { gettext, ngettext } from "../i18n.js";
import { closeModal } from "../overlays.js";
import { toast } from "../toast.js";
import { markColumns, offerAllTypes, showColumns, spellingLabel } from "./columns.js";
import { Transfer } from "./transfer.js";

// Changing one of these may give the file other columns.
const RESHAPING = ["sheet", "encoding", "separator", "header"];

function sized(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${["B", "KB", "MB", "GB"][power]}`;
}

const tableFor = (file) => file.name.replace(/\.\w+$/, "").toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("_") ?? "";
const listed = (text) => text.split(/[,，]/).map((item) => item.trim()).filter(Boolean);
const notice = (kind, name, ...content) => element("div", { class: `notice ${kind}` }, icon(name), element("div", {}, ...content));

class UploadDialog extends HTMLElement {
  #file;
  #transfer;
  #sent = false;
  // Only what the person has chosen: the server works out the rest.
  #options = {};
  // The step under way, and the promise that a preview is free of problems.
  #work = new AbortController();
  #loading = false;
  #ready;

  connectedCallback() {
    this.form = this.querySelector("form");
    this.fields = this.form.elements;
    this.parts = Object.fromEntries([...this.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
    this.addEventListener("change", ({ target }) => this.#changed(target));
    this.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#load();
    });
    this.addEventListener("keydown", (event) => {
      // Enter takes a field's value. Only the button loads.
      if (event.key === "Enter" && event.target.matches("input:not([type=file])")) {
        event.preventDefault();
        if (!event.target.closest("result-grid")) this.#changed(event.target);
      }
    });
    for (const type of ["dragover", "drop"]) {
      this.addEventListener(type, (event) => {
        event.preventDefault();
        event.stopPropagation();
        if (type === "drop" && !this.#loading) this.#choose(event.dataTransfer.files[0]);
      });
    }
    this.parts.cancel.addEventListener("click", () => (this.#loading ? this.#work.abort() : closeModal()));
    offerAllTypes(this.parts.columns);
    this.#offerConnections();
    this.#rest();
  }

  disconnectedCallback() {
    this.#work.abort();
    this.#transfer?.discard();
  }

  get #choices() {
    const { schema, table, mode } = this.fields;
    return { destination: { schema: schema.value, table: table.value, mode: mode.value }, options: this.#options };
  }

  #offerConnections() {
    const { source, connection } = this.fields;
    const has = "development" in source.selectedOptions[0].dataset;
    connection.options[0].disabled = connection.options[0].hidden = !has;
    connection.value = has ? "development" : "production";
  }

  #changed(input) {
    const { name, value } = input;
    if (name === "file") return this.#choose(input.files[0]);
    if (name === "source") this.#offerConnections();
    if (name === "source" || name === "connection") return this.#send();
    if (input.dataset.edit) {
      const { edit } = input.dataset;
      this.#edit(input.closest("tr").dataset.place, { [edit]: edit === "left_out" ? !input.checked : value });
    } else if (this.parts.reading.contains(input)) {
      if (RESHAPING.includes(name)) delete this.#options.edits;
      if (name === "sheet") for (const place of ["header", "footer"]) delete this.#options[place];
      if (input.type === "checkbox") this.#options[name] = input.checked;
      else if (input.type === "number") this.#options[name] = value === "" ? undefined : Number(value);
      else this.#options[name] = input.type === "text" ? listed(value) : value;
    } else if (!name) return;
    this.#preview();
  }

  #edit(place, change) {
    const edits = (this.#options.edits ??= {});
    edits[place] = { ...edits[place], ...change };
  }

  #choose(file) {
    if (!file) return;
    const { table } = this.fields;
    // A corrected copy of the same file keeps what was chosen for it.
    if (file.name !== this.#file?.name) {
      if (!table.value || (this.#file && table.value === tableFor(this.#file))) table.value = tableFor(file);
      const { encoding, missing, tidy, quotes, pad } = this.#options;
      this.#options = { encoding, missing, tidy, quotes, pad };
      this.fields.skip.value = 0;
      this.fields.keys.value = "";
    }
    this.#file = file;
    this.fields.file.value = "";
    this.dataset.format = JSON.parse(this.dataset.formats)[file.name.toLowerCase().match(/\.\w+$/)] ?? "unknown";
    this.parts.file.textContent = file.name;
    this.parts.about.textContent = sized(file.size);
    this.parts.preview.hidden = true;
    for (const part of this.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(this.dataset.format);
    this.#send();
  }

  /** Run a step in place of the one under way, and show its failure. */
  async #step(act) {
    this.#work.abort();
    const work = (this.#work = new AbortController());
    try {
      return await act(work.signal);
    } catch (error) {
      if (work === this.#work && !work.signal.aborted) this.#showProblems([{ message: error.message }]);
      return false;
    } finally {
      if (work === this.#work) this.#rest();
    }
  }

  async #send() {
    if (!this.#file) return this.#rest();
    this.#transfer?.discard();
    this.#transfer = new Transfer(this.dataset.base);
    this.#sent = false;
    this.#showProblems([]);
    this.parts.notes.replaceChildren();
    this.parts.load.disabled = true;
    const { size } = this.#file;
    const progress = (sent) => this.#busy(gettext("Sending {sent} of {size}", { sent: sized(sent), size: sized(size) }), sent / size);
    await this.#step(async (signal) => {
      const { source, connection } = this.fields;
      progress(0);
      await this.#transfer.send(this.#file, {
        source: Number(source.value),
        development: connection.value === "development",
        pieceBytes: Number(this.dataset.pieceBytes),
        signal,
        progress,
      });
      this.#sent = true;
    });
    if (this.#sent) this.#preview();
  }

  #preview() {
    if (!this.#sent) return this.querySelector("progress").hidden && this.#rest();
    // The button stays usable meanwhile, so that a click straight from a field is not lost.
    this.parts.load.disabled = false;
    this.#ready = this.#step(async (signal) => {
      this.#busy(gettext("Reading the file"));
      const preview = await this.#transfer.preview(this.#choices, signal);
      this.#show(preview);
      return !preview.problems.length;
    });
  }

  #show({ found, notes, problems, whole, count, columns, rows, table_columns: tableColumns }) {
    this.fields.sheet.replaceChildren(...(found.sheets ?? []).map((name) => new Option(name, name)));
    for (const name of ["sheet", "separator", "header", "footer"]) this.fields[name].value = found[name] ?? "";
    const values = { size: sized(this.#file.size) };
    this.parts.about.textContent = whole
      ? ngettext("{size}, {count} row", "{size}, {count} rows", count, values)
      : ngettext("{size}, about {count} row", "{size}, about {count} rows", Number(count.toPrecision(2)), values);
    this.parts.notes.replaceChildren(...(notes.length ? [notice("warning", "info", ...notes.map((note) => element("div", {}, note)))] : []));
    this.querySelector("#upload-names").replaceChildren(...(tableColumns ?? []).map((name) => new Option(name)));
    this.parts.preview.hidden = false;
    showColumns(this.parts.columns, columns, { fixedTypes: Boolean(tableColumns) });
    const kept = columns.filter((column) => !column.left_out);
    this.querySelector("result-grid").show({ columns: kept.map(({ name }) => name), types: kept.map(({ type }) => type), rows });
    this.#showProblems(problems);
    this.parts.load.disabled = problems.length > 0;
  }

  #showProblems(problems) {
    const answer = (place, [spelling, value]) => {
      const button = element("button", { type: "button", class: "button small" }, `${value} (${spellingLabel(spelling)})`);
      button.addEventListener("click", () => {
        this.#edit(place, { spelling });
        this.parts.columns.rows[place].querySelector("select").focus();
        this.#preview();
      });
      return button;
    };
    this.parts.problems.replaceChildren(
      ...problems.slice(0, 5).map(({ message, place, readings = {} }) =>
        notice("error", "circle-alert", element("div", {}, message), ...Object.entries(readings).map((reading) => answer(place, reading))),
      ),
    );
    markColumns(this.parts.columns, problems);
  }

  async #load() {
    const ready = this.#ready;
    if (!(await ready) || ready !== this.#ready || !this.#sent || this.#loading) return;
    const stages = {
      waiting: gettext("Waiting for a task that is writing"),
      loading: gettext("Loading"),
      checking: gettext("Loading, and checking each line"),
    };
    this.#setLoading(true);
    this.#showProblems([]);
    await this.#step(async (signal) => {
      signal.addEventListener("abort", () => this.#loading && toast(gettext("The upload was cancelled.")));
      this.#busy(stages.loading);
      const progress = ({ stage, share }) => this.#busy(stages[stage], share || undefined);
      const { loaded, problems } = await this.#transfer.load(this.#choices, { signal, progress });
      if (loaded) this.#finish(loaded);
      else this.#showProblems(problems);
    });
    this.#setLoading(false);
  }

  #setLoading(loading) {
    this.#loading = this.parts.choices.disabled = this.parts.load.disabled = loading;
    this.parts[loading ? "cancel" : "load"].focus();
  }

  #finish({ schema, table, rows }) {
    const detail = { source: Number(this.fields.source.value), schema, table, development: this.fields.connection.value === "development" };
    this.#loading = false;
    this.#transfer = null;
    closeModal();
    toast(ngettext("Loaded {count} row into {table}.", "Loaded {count} rows into {table}.", rows, { table }), { kind: "success" });
    for (const type of ["catalog-changed", "table-uploaded"]) document.dispatchEvent(new CustomEvent(type, { detail }));
  }

  #busy(text, share) {
    const bar = this.querySelector("progress");
    bar.hidden = false;
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share;
    this.parts.status.textContent = text;
  }

  /** Say what Load will do, and where. */
  #rest() {
    const { source, connection, schema, table, mode } = this.fields;
    const values = { source: source.selectedOptions[0].text, table: [schema.value, table.value].filter(Boolean).join(".") };
    const where =
      connection.value === "development"
        ? gettext("Writes to the development connection of {source}.", values)
        : gettext("Writes to the production connection of {source}.", values);
    const replacing = mode.value === "replace" && table.value;
    this.querySelector("progress").hidden = true;
    this.parts.load.classList.toggle("danger", Boolean(replacing));
    this.parts.status.textContent = replacing ? `${where} ${gettext("Every row and column of {table} is replaced.", values)}` : where;
  }
}

customElements.define("upload-dialog", UploadDialog);
