// The server draws the whole form again after each change. Only its `data-live` parts are taken, so typing is never disturbed.
import { morph } from "../morph.js";
import { request, showFailure } from "../request.js";
import { boxesUnder, record, showGroups } from "./ticks.js";

const TYPING_PAUSE = 300;

function isEdited(field) {
  if (field.matches("select")) return field.querySelector("option[selected]:not(:checked)") !== null;
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.matches("input, textarea") && field.value !== field.defaultValue;
}

class BackfillForm extends HTMLElement {
  #timer;
  #asking;
  #starting = false;

  connectedCallback() {
    this.form = this.querySelector("form");
    this.addEventListener("input", ({ target }) => this.#changed(target));
    this.addEventListener("click", ({ target }) => this.#clicked(target));
    this.addEventListener("keydown", (event) => {
      // Enter in a field shows the preview; only the button starts anything.
      if (event.key !== "Enter" || !event.target.matches("input") || event.defaultPrevented) return;
      event.preventDefault();
      this.#refresh(0);
    });
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#start();
    });
    // Coming Back from the backfill must not bring the key that made it.
    window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
    this.#unfold();
    showGroups(this);
    // On a slow connection, typing begins before this script has arrived.
    if ([...this.form.elements].some(isEdited)) this.#refresh(0);
  }

  #changed(field) {
    if (field.matches("[data-filter]")) return this.#filter(field);
    if (field.matches("[data-sets]")) return this.set({ [field.dataset.sets]: field.value });
    if (field.matches("[data-all]")) {
      const boxes = boxesUnder(field).filter((box) => !box.closest("[hidden]"));
      for (const box of boxes) box.checked = field.checked;
      record(this.form, boxes);
    } else if (field.matches("[data-in], [data-out]")) record(this.form, [field]);
    else if (!field.name) return;
    if (field.name === "downstream") this.form.elements.chosen_ids.value = "";
    showGroups(this);
    this.#unfold();
    this.#refresh(field.matches("select, [type=checkbox], [type=radio]") ? 0 : TYPING_PAUSE);
  }

  #clicked(target) {
    const setter = target.closest("[data-set]");
    if (setter) this.set(setter.dataset.set);
    if (target.closest("[data-export]")) this.#export(target.closest("[data-export]").dataset.export);
  }

  /** Give fields the values of an object or a query string, and show the outcome. */
  set(query) {
    for (const [name, value] of new URLSearchParams(query)) this.form.elements[name].value = value;
    this.#unfold();
    this.#refresh(0);
  }

  #filter(field) {
    const wanted = field.value.trim().toLowerCase();
    for (const row of field.parentElement.querySelectorAll("li")) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  }

  /** `data-when="kind range weekdays"` shows while the field `kind` has one of those values. */
  #unfold() {
    for (const part of this.querySelectorAll("[data-when]")) {
      const [name, ...values] = part.dataset.when.split(" ");
      part.hidden = !values.includes(this.form.elements[name].value);
    }
  }

  #refresh(pause) {
    this.#cancel();
    this.ariaBusy = "true";
    this.#timer = setTimeout(async () => {
      const { signal } = (this.#asking = new AbortController());
      try {
        this.#show(await this.#send(this.dataset.preview, { signal }));
      } catch (error) {
        if (!signal.aborted && error.status === undefined) throw error;
      }
      if (!signal.aborted) this.ariaBusy = null;
    }, pause);
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#asking?.abort();
    this.ariaBusy = null;
  }

  async #start() {
    if (this.#starting) return;
    this.#starting = true;
    this.#cancel();
    this.form.classList.add("htmx-request");
    try {
      return location.assign((await this.#send(this.form.action, { quiet: true })).url);
    } catch (error) {
      if (error.status === 422) {
        this.#show(error.data.html);
        this.querySelector(".field-error")?.scrollIntoView({ block: "center" });
        this.querySelector("[aria-invalid=true]")?.focus();
      } else showFailure(error);
    }
    this.#starting = false;
    this.form.classList.remove("htmx-request");
  }

  #export(url) {
    const { action } = this.form;
    this.form.action = url;
    this.form.submit();
    this.form.action = action;
  }

  #send(url, options) {
    const body = new URLSearchParams(new FormData(this.form));
    body.delete("csrfmiddlewaretoken");
    return request(url, { body, ...options });
  }

  #show(html) {
    const openTab = () => this.querySelector("[data-tab]");
    const before = openTab()?.dataset.tab;
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const part of this.querySelectorAll("[data-live]")) {
      const next = fresh.querySelector(`[data-live="${CSS.escape(part.dataset.live)}"]`);
      if (next && !next.isEqualNode(part)) morph(part, next);
      for (const box of part.querySelectorAll("[type=checkbox]")) box.checked = box.defaultChecked;
      for (const option of part.querySelectorAll("option[selected]")) option.selected = true;
    }
    for (const errors of this.querySelectorAll("[data-errors]")) {
      const isWrong = errors.childElementCount > 0;
      const field = this.form.elements[errors.dataset.errors];
      if (field instanceof Element) {
        field.ariaInvalid = isWrong ? "true" : null;
        field.setAttribute("aria-describedby", errors.id);
      }
      if (isWrong) errors.closest("details")?.setAttribute("open", "");
    }
    for (const field of this.querySelectorAll("[data-filter]")) this.#filter(field);
    this.#unfold();
    showGroups(this);
    if (before && openTab()?.dataset.tab !== before) openTab()?.scrollIntoView({ block: "nearest" });
  }
}

customElements.define("backfill-form", BackfillForm);
