// What one tab shows. It loads when first needed, and stays alive while hidden.
import { gettext } from "../i18n.js";
import { element, icon, nameModifier } from "../dom.js";
import { request } from "../request.js";
import { address, announce, fill } from "./context.js";
import { Defined } from "./defined.js";
import { PRODUCTION } from "./items.js";
import { Script } from "./script.js";

export class Tab {
  panel = element("section", { class: "ide-panel", role: "tabpanel", hidden: true });
  /** The editor and all round it, for a task that has a script or a definition. */
  script = null;
  /** Set when its workflow was run from another tab. */
  mayHaveRun = false;
  #loading = null;
  #isClosed = false;
  #goToLine = ({ detail: { id, line } }) => this.key === `task/${id}` && this.script?.goToLine(line);

  constructor(item) {
    this.key = item.key;
    this.item = item;
    this.panel.addEventListener("click", ({ target }) => {
      const side = target.closest(":is(.ide-side > .tabs, .ide-sql-bar) > [data-panel]");
      if (side) this.showSide(side.dataset.panel);
      if (target.closest(".toolbar > [data-home]")) announce("open-workflow", { id: this.item.workflow.id });
      if (target.closest(".toolbar > [data-side]")) this.#toggleSide();
    });
    document.addEventListener("go-to-line", this.#goToLine);
  }

  get workflowId() {
    return (this.item.workflow ?? this.item).id;
  }

  find(selector) {
    return this.panel.querySelector(selector);
  }

  load() {
    this.#loading ??= request(address(`${this.key}/tab/`), { quiet: true }).then(
      (html) => this.#isClosed || this.#build(html),
      (error) => this.#offerRetry(error),
    );
    return this.#loading;
  }

  async show() {
    this.script?.catchUp();
    await this.load();
    this.panel.querySelectorAll(".ide-output, .ide-side > [data-url]:not([hidden])").forEach(fill);
    if (this.mayHaveRun) this.#findRun();
    await this.script?.open?.();
  }

  focus() {
    (this.script ?? this.find("workflow-editor"))?.focus();
  }

  run() {
    if (this.script) this.script.run();
    else this.find(".toolbar > .primary")?.click();
  }

  describe(item) {
    const before = this.item.workflow;
    this.item = item;
    this.panel.ariaLabel = item.name;
    const hasMoved = before && (before.id !== item.workflow.id || before.solo !== item.workflow.solo);
    if (hasMoved && this.#loading) return this.#rebuild();
    const { words, tone, mark } = PRODUCTION[item.production];
    this.find(".toolbar > [data-production]")?.replaceChildren(element("span", { class: `chip ${tone}` }, icon(mark), words));
    this.find(".toolbar > [data-home] > span")?.replaceChildren(item.workflow.name);
  }

  async showSide(name) {
    this.panel.classList.remove("no-side");
    for (const button of this.panel.querySelectorAll(".ide-side > .tabs > *")) button.ariaSelected = button.dataset.panel === name;
    for (const pane of this.panel.querySelectorAll(".ide-side > [data-name]")) pane.hidden = pane.dataset.name !== name;
    await fill(this.find(`.ide-side > [data-name=${name}]`));
    if (name === "parameters" && this.script?.draft.isDirty) this.script.tellParameters?.();
  }

  showRun(url) {
    const output = this.find(".ide-output");
    // A new pane, so that a late answer about the last run has nowhere to land.
    const fresh = output.cloneNode(false);
    fresh.classList.remove("htmx-request");
    fresh.dataset.url = url;
    output.before(fresh);
    htmx.swap(output, "", { swapStyle: "outerHTML" });
    fill(fresh);
  }

  async close() {
    this.#isClosed = true;
    document.removeEventListener("go-to-line", this.#goToLine);
    const closed = this.script?.close();
    htmx.swap(this.panel, "", { swapStyle: "outerHTML" });
    await closed;
  }

  async #findRun() {
    this.mayHaveRun = false;
    const shown = this.find(".ide-output");
    const html = await request(address(`${this.key}/tab/`), { quiet: true }).catch(() => "");
    const url = new DOMParser().parseFromString(html, "text/html").querySelector(".ide-output")?.dataset.url;
    if (url && shown?.isConnected && url !== shown.dataset.url) this.showRun(url);
  }

  #toggleSide() {
    if (this.find(".ide-side [aria-selected=true]")) this.panel.classList.toggle("no-side");
    else this.showSide("parameters");
  }

  #build(html) {
    this.panel.innerHTML = html;
    htmx.process(this.panel);
    nameModifier(this.panel);
    const isDefined = Boolean(this.find(".ide-definition"));
    if (this.find(".ide-code")) this.script = isDefined ? new Defined(this) : new Script(this);
    // A definition's editor needs the width.
    if (isDefined) this.panel.classList.add("no-side");
    else if (this.find(".ide-side")) this.showSide(this.script ? "parameters" : "settings");
    this.describe(this.item);
  }

  /** A task that has moved has another Submit and another schedule. */
  async #rebuild() {
    await this.#loading;
    await this.script?.close();
    this.script = this.#loading = null;
    htmx.swap(this.panel, "", { swapStyle: "innerHTML" });
    if (!this.panel.hidden) this.show();
  }

  #offerRetry(error) {
    this.#loading = null;
    const retry = element("button", { class: "button" }, gettext("Try again"));
    retry.addEventListener("click", () => this.show());
    const signIn = error.status === 401 ? element("a", { href: "/sign-in/", target: "_blank" }, gettext("Sign in again")) : "";
    this.panel.replaceChildren(element("div", { class: "empty" }, icon("cloud-off"), element("p", {}, error.message), signIn, retry));
  }
}
