// The Run dialog. It sends only what the user changed, so the rest keeps its true source.
import { gettext } from "../i18n.js";
import { element } from "../dom.js";
import { closeModal } from "../overlays.js";
import { request, showFailure } from "../request.js";
import { address, announce } from "./context.js";
import { following } from "./following.js";

const PLAN_TIME = "plan time";
// What was typed for each task's last Run, until the page is left. Never a secret.
const lastTyped = new Map();

class Question {
  constructor(row) {
    this.row = row;
    this.name = row.dataset.name;
    this.input = row.querySelector("[name=value], [name=plan_time]");
    this.box = row.querySelector("[name=constant]");
    this.filled = this.answer;
  }

  get answer() {
    return { text: this.input.value, constant: Boolean(this.box?.checked) };
  }

  set answer({ text, constant }) {
    this.input.value = text;
    if (this.box) this.box.checked = constant;
  }

  get isChanged() {
    const { text, constant } = this.answer;
    return text !== this.filled.text || constant !== this.filled.constant;
  }

  /** A field that is still blank is no mistake until the user has tried to run. */
  show(result, problem, wasRefused) {
    const output = this.row.querySelector("output");
    const isError = Boolean(problem && !problem.warning && (wasRefused || this.input.value));
    output.className = isError ? "text-danger" : problem?.warning ? "text-warning" : problem ? "muted" : "mono muted";
    output.textContent = problem ? located(problem) : result;
    if (problem?.warning && result) output.prepend(element("div", { class: "mono muted" }, result));
    this.input.ariaInvalid = isError;
  }
}

function located({ message, line }) {
  return line && !message.toLowerCase().includes(gettext("line {line}", { line })) ? gettext("Line {line}: {message}", { line, message }) : message;
}

class RunDialog extends HTMLElement {
  #isStarting = false;
  #wasRefused = false;

  connectedCallback() {
    this.wanted = JSON.parse(this.dataset.wanted);
    this.questions = [...this.querySelectorAll(".ide-question")].map((row) => new Question(row));
    const url = address(`${this.dataset.key}/run-preview/`);
    this.follow = following(url, () => this.#body(), (answer) => this.#preview(answer), (error) => this.#mark(error.data?.problems ?? []));
    if (!this.wanted.attempt) this.#recall();
    const empty = this.questions.slice(1).find(({ input }) => !input.value && input.type !== "password");
    (empty ?? this.questions[0]).input.autofocus = true;

    for (const type of ["input", "change"]) this.addEventListener(type, () => this.#edited());
    this.addEventListener("click", ({ target }) => {
      if (target.closest("[data-reset-all]")) this.#reset(this.questions);
      if (target.closest("[data-reset]")) this.#reset(this.questions.filter(({ row }) => row.contains(target)));
    });
    this.addEventListener("submit", (event) => this.#start(event));
    this.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && this.#start(event));
    this.#edited();
  }

  #recall() {
    const typed = lastTyped.get(this.dataset.key);
    for (const question of this.questions) {
      if (typed?.has(question.name) && question.input.type !== "password") question.answer = typed.get(question.name);
    }
    this.querySelector("[data-remembered]").hidden = !this.questions.some(({ isChanged }) => isChanged);
  }

  #reset(questions) {
    for (const question of questions) {
      question.answer = question.filled;
      lastTyped.get(this.dataset.key)?.delete(question.name);
    }
    if (!this.questions.some(({ isChanged }) => isChanged)) this.querySelector("[data-remembered]").hidden = true;
    questions[0].input.focus();
    this.#edited();
  }

  #edited() {
    for (const { row, isChanged } of this.questions) row.classList.toggle("changed", isChanged);
    this.follow();
  }

  #body() {
    const [planTime, ...rest] = this.questions;
    const values = Object.fromEntries(rest.filter(({ isChanged }) => isChanged).map(({ name, answer }) => [name, answer]));
    return { ...this.wanted, plan_time: planTime.input.value, values, overwrite: this.querySelector("[name=overwrite]").checked };
  }

  #preview({ planTime, businessDate, results, problems, overwrites }) {
    const warning = this.querySelector("[data-overwrites]");
    const words = warning.querySelector("p");
    // A tick is for the date that was shown.
    if (words.textContent !== overwrites) warning.querySelector("input").checked = false;
    [words.textContent, warning.hidden] = [overwrites, !overwrites];
    const emptyString = gettext("an empty string");
    const shown = new Map(results.map(([name, value]) => [name, value === null ? "" : `= ${value || emptyString}`]));
    shown.set(PLAN_TIME, gettext("{planTime}, business date {businessDate}", { planTime, businessDate }));
    this.#mark(problems, shown);
  }

  /** A problem shows under its value, or else at the top. */
  #mark(problems, results = new Map()) {
    const beside = this.questions.map((question) => {
      const own = problems.filter(({ name }) => name === question.name);
      const problem = own.find(({ warning }) => !warning) ?? own[0];
      question.show(results.get(question.name) ?? "", problem, this.#wasRefused);
      return problem;
    });
    const others = problems.filter(({ name, warning }) => !warning && !beside.some((problem) => problem?.name === name));
    const notice = this.querySelector("[data-refusal]");
    notice.hidden = !others.length;
    notice.lastElementChild.replaceChildren(...others.map((problem) => element("p", {}, located(problem))));
    this.results = results;
  }

  async #start(event) {
    event.preventDefault();
    if (this.#isStarting) return;
    this.#isStarting = true;
    this.firstElementChild.classList.add("htmx-request");
    const typed = this.questions.filter(({ isChanged, input }) => isChanged && input.type !== "password");
    try {
      const run = await request(address(`${this.dataset.key}/run/`), { json: this.#body(), quiet: true });
      if (!this.wanted.attempt) lastTyped.set(this.dataset.key, new Map(typed.map(({ name, answer }) => [name, answer])));
      if (this.isConnected) closeModal();
      announce("run-started", { ...run, key: this.dataset.key });
    } catch (error) {
      this.#wasRefused = true;
      if (error.data?.problems && this.isConnected) this.#mark(error.data.problems, this.results);
      else showFailure(error);
      this.querySelector("[aria-invalid=true]")?.focus();
    } finally {
      this.#isStarting = false;
      this.firstElementChild.classList.remove("htmx-request");
    }
  }
}

customElements.define("run-dialog", RunDialog);
