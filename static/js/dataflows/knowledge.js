// What the server and the source say of the saved draft.
import { request } from "../request.js";

export class Knowledge {
  datasets = [];
  variables = [];
  #steps = new Map();
  #complaints = new Map();
  #offered = new Map();
  #asked = 0;
  #checked;

  constructor(url) {
    this.url = url;
  }

  columnsOf(name) {
    return this.#steps.get(name)?.columns ?? [];
  }

  problemsOf(name) {
    const own = this.#steps.get(name)?.problems ?? [];
    // A step that is still being filled in has no need of a next one yet.
    const urgent = own.filter((problem) => problem.name !== "next");
    if (urgent.length) return urgent;
    return this.#complaints.has(name) ? [this.#complaints.get(name)] : own.map((problem) => ({ ...problem, warning: true }));
  }

  get complaints() {
    return [...this.#complaints];
  }

  /** Gives the step's SQL, or null if a newer question has overtaken this one. */
  async outline(name) {
    const number = ++this.#asked;
    const answer = await this.#ask("outline", name).catch(() => null);
    if (!answer || number !== this.#asked) return null;
    this.#steps = new Map(answer.steps.map((step) => [step.name, step]));
    [this.datasets, this.variables] = [answer.datasets, answer.variables];
    return answer.sql;
  }

  /** The source tries every step, once for each `version` of the draft. */
  async check(version) {
    if (version === this.#checked) return;
    this.#checked = version;
    const { problems } = await this.#ask("check").catch(() => ({ problems: [] }));
    if (version === this.#checked) this.#complaints = new Map(problems);
  }

  /** {columns} or {error} for the table or dataset of an input, or {} before `askOffered`. */
  offered(step) {
    const entry = this.#offered.get(step.name);
    return entry && entry.table === step.table && entry.dataset === step.dataset ? entry.answer : {};
  }

  async askOffered({ name, table, dataset }) {
    const answer = await this.#ask("columns", name).then(
      ({ columns, types }) => ({ columns: columns.map((column, index) => ({ name: column, type: types[index].slice(0, 200) })) }),
      ({ message }) => ({ error: message }),
    );
    this.#offered.set(name, { table, dataset, answer });
  }

  #ask(what, step = "") {
    return request(`${this.url}${what}/?${new URLSearchParams({ step })}`, { quiet: true });
  }
}
