// A form that saves each change to the draft, and is never replaced under the user's hands.
//
// A control is sent with all else in its [data-together], or else its .field. The answer's
// [data-part] elements replace those that differ; [data-typed] ones hold controls, so they wait
// until the user is elsewhere.
import { gettext } from "../i18n.js";
import { icon } from "../dom.js";
import { request, showFailure } from "../request.js";
import { toast } from "../toast.js";
import { clearRefusals, showRefusals } from "./refusals.js";

const PREVIEW_PAUSE = 200;
// The second follows a switch of live state.
const CHANGES = ["draft-changed", "runs-changed"];
const saves = new Set();

function valuesIn(scope) {
  const values = new URLSearchParams();
  if (scope.dataset.together) values.append("group", scope.dataset.together);
  for (const control of scope.querySelectorAll(":is(input, select, textarea)[name]:enabled")) {
    values.append("sent", control.name);
    if (control.type !== "checkbox" || control.checked) values.append(control.name, control.value);
  }
  return values;
}

const scopeOf = (control) => control.closest("[data-together]") ?? control.closest(".field");

class DraftForm extends HTMLElement {
  // Requests go one at a time, so that an older answer never lands on a newer one.
  #queue = Promise.resolve();
  #served = new Map();
  #unsaved = new Set();
  #waiting = 0;
  #edits = 0;
  #stale = false;
  #refreshing = false;
  #previewTimer;
  #watcher = new IntersectionObserver(() => this.#stale && this.#refresh());
  #noteChange = (event) => event.target !== this && this.#refresh();

  constructor() {
    super();
    this.addEventListener("change", ({ target }) => target.name && target.form && this.save(scopeOf(target)));
    this.addEventListener("input", ({ target }) => target.name && target.form && this.#typed(scopeOf(target)));
    this.addEventListener("submit", (event) => event.preventDefault());
    // Text that is put in by script, or left when a save failed, fires no `change`.
    this.addEventListener("focusout", ({ target }) => this.#unsaved.has(scopeOf(target)) && this.save(scopeOf(target)));
  }

  connectedCallback() {
    for (const part of this.querySelectorAll("[data-part]")) {
      if (!this.#served.has(part.dataset.part)) this.#served.set(part.dataset.part, part.innerHTML);
    }
    for (const type of CHANGES) document.addEventListener(type, this.#noteChange);
    this.#watcher.observe(this);
  }

  disconnectedCallback() {
    for (const type of CHANGES) document.removeEventListener(type, this.#noteChange);
    this.#watcher.disconnect();
  }

  flush() {
    for (const scope of [...this.#unsaved]) this.save(scope);
  }

  /** Resolves to whether it was saved. Refusals show in `scope`. */
  save(scope, url = this.getAttribute("src"), body = valuesIn(scope)) {
    clearTimeout(this.#previewTimer);
    this.#unsaved.delete(scope);
    this.#edits++;
    this.#waiting++;
    this.#mark("saving");
    const saving = this.#inTurn(async () => {
      const answer = await this.#post(url, body).catch((error) => void showFailure(error));
      this.#waiting--;
      if (answer) this.#show(scope, answer);
      else if (scope.querySelector("[name]")) this.#unsaved.add(scope);
      const saved = answer?.errors.length === 0;
      if (!this.#waiting) this.#mark(saved && !this.querySelector("[data-refusal]") ? "saved" : "failed");
      if (saved) this.dispatchEvent(new CustomEvent("draft-changed", { bubbles: true }));
      saves.delete(saving);
      return saved;
    });
    saves.add(saving);
    return saving;
  }

  #typed(scope) {
    const edit = ++this.#edits;
    this.#unsaved.add(scope);
    this.#mark("typing");
    if (!this.hasAttribute("previews")) return;
    clearTimeout(this.#previewTimer);
    const preview = async () => {
      const body = valuesIn(scope);
      body.append("preview", "1");
      const answer = await this.#post(this.getAttribute("src"), body).catch(() => null);
      if (answer && edit === this.#edits) this.#show(scope, answer);
    };
    this.#previewTimer = setTimeout(() => this.#inTurn(preview), PREVIEW_PAUSE);
  }

  #refresh() {
    this.#stale = !this.checkVisibility();
    if (this.#stale || this.#refreshing) return;
    this.#refreshing = true;
    this.#inTurn(async () => {
      this.#refreshing = false;
      const edit = this.#edits;
      const html = await request(this.getAttribute("src"), { quiet: true }).catch(() => "");
      this.#merge(html, edit === this.#edits && !this.#waiting);
    });
  }

  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(reportError);
    return done;
  }

  async #post(url, body) {
    try {
      return await request(url, { body, quiet: true });
    } catch (error) {
      if (error.status === 422) return error.data;
      throw error;
    }
  }

  #show(scope, { errors, html }) {
    clearRefusals(scope);
    showRefusals(scope, errors);
    this.#merge(html, false);
  }

  #merge(html, withControls) {
    for (const fresh of new DOMParser().parseFromString(html, "text/html").querySelectorAll("[data-part]")) {
      const name = fresh.dataset.part;
      const part = this.querySelector(`[data-part="${name}"]`);
      if (!part || this.#served.get(name) === fresh.innerHTML) continue;
      if ("typed" in part.dataset) {
        const hasOtherControls = part.dataset.typed !== fresh.dataset.typed;
        const busy = part.contains(document.activeElement) || this.querySelector("[data-refusal]") || this.#unsaved.size;
        this.#served.delete(name);
        if (busy || !(withControls || hasOtherControls)) continue;
        part.dataset.typed = fresh.dataset.typed;
      }
      const focused = part.contains(document.activeElement) && document.activeElement.ariaLabel;
      this.#served.set(name, fresh.innerHTML);
      part.innerHTML = fresh.innerHTML;
      htmx.process(part);
      if (focused) part.querySelector(`[aria-label="${CSS.escape(focused)}"]`)?.focus();
    }
  }

  #mark(state) {
    const mark = this.querySelector(".save-mark");
    const shown = {
      typing: [],
      saving: [gettext("Saving…")],
      saved: [icon("check"), gettext("Saved")],
      failed: [icon("circle-alert"), gettext("Not saved")],
    };
    mark.dataset.save = state;
    mark.replaceChildren(...shown[state]);
  }
}

customElements.define("draft-form", DraftForm);

function warnOfRefusals(opener) {
  if (opener.closest("dialog, draft-form")) return;
  const isRefused = (form) => form.checkVisibility() && form.querySelector("[aria-errormessage]");
  if (![...document.querySelectorAll("draft-form")].some(isRefused)) return;
  toast(gettext("A setting in the side pane was refused, so the draft keeps its earlier value."), { kind: "warning" });
}

// A dialog such as Submit must see what was just typed, so its request waits for the saves.
window.addEventListener("htmx:confirm", async (event) => {
  if (event.detail.target?.id !== "modal" || event.detail.settingsSaved) return;
  for (const form of document.querySelectorAll("draft-form")) form.flush();
  if (!saves.size) return warnOfRefusals(event.detail.elt);
  event.preventDefault();
  event.stopImmediatePropagation();
  await Promise.allSettled(saves);
  const { detail } = event;
  warnOfRefusals(detail.elt);
  detail.settingsSaved = true;
  const again = new CustomEvent(event.type, { bubbles: true, cancelable: true, detail });
  if ((detail.elt.isConnected ? detail.elt : document.body).dispatchEvent(again)) detail.issueRequest();
}, true);
