// The rendered script at any plan time, beside the draft. Nothing is run.
import { gettext } from "../i18n.js";
import { view } from "../../vendor/codemirror.js";
import { element } from "../dom.js";
import { address } from "./context.js";
import { withPlainNewlines } from "./draft.js";
import { changesTo, readOnly, reading } from "./editor.js";
import { following } from "./following.js";
import { marking, placeholders } from "./placeholders.js";

export class TimeTravel {
  constructor(tab, draftEditor) {
    const { key } = tab.item;
    const pane = (this.pane = tab.find(".ide-travel"));
    this.bar = tab.find(".ide-travel-bar");
    this.input = this.bar.querySelector("input");
    this.awkward = this.bar.querySelector(".ide-awkward");
    this.error = pane.querySelector(".field-error");
    this.view = new view.EditorView({
      parent: pane.querySelector(".ide-editor"),
      extensions: [reading(pane.dataset.language, gettext("Rendered script")), readOnly, placeholders, view.EditorView.lineWrapping],
    });
    const body = () => ({ script: draftEditor.state.doc.toString(), plan_time: this.input.value });
    this.follow = following(address(`${key}/time-travel/`), body, (answer) => this.#show(answer), (error) => this.#refuse(error));
    this.input.addEventListener("input", this.follow);
    this.awkward.addEventListener("click", ({ target }) => {
      if (!target.matches("button")) return;
      this.input.value = target.value;
      this.follow();
    });
    draftEditor.scrollDOM.addEventListener("scroll", () => this.isOpen && this.#scrollLike(draftEditor));
  }

  get isOpen() {
    return !this.pane.hidden;
  }

  toggle() {
    this.bar.hidden = this.pane.hidden = this.isOpen;
    if (!this.isOpen) return;
    this.follow();
    this.input.focus();
  }

  #scrollLike(draftEditor) {
    const { scrollTop } = draftEditor.scrollDOM;
    const top = draftEditor.lineBlockAtHeight(scrollTop);
    const { doc } = this.view.state;
    const line = doc.line(Math.min(draftEditor.state.doc.lineAt(top.from).number, doc.lines));
    this.view.scrollDOM.scrollTop = this.view.lineBlockAt(line.from).top + scrollTop - top.top;
  }

  #show({ shown, marks, values, errors, awkward, planTime, zone }) {
    // The editor counts a value's CR LF as one character.
    const at = (offset) => (shown.includes("\r") ? withPlainNewlines(shown.slice(0, offset)).length : offset);
    const effects = marking({ marks: marks.map(([from, to, name]) => [at(from), at(to), name]), values });
    this.view.dispatch({ changes: changesTo(this.view, withPlainNewlines(shown)), effects });
    this.pane.classList.remove("stale");
    this.bar.querySelector("[data-zone]").textContent = zone;
    this.input.placeholder = gettext("Now, {planTime}", { planTime });
    this.error.textContent = errors.length > 1 ? gettext("{first} And {count} more.", { first: errors[0], count: errors.length - 1 }) : (errors[0] ?? "");
    if (!this.awkward.childElementCount) {
      this.awkward.append(...awkward.map(([label, time]) => element("button", { class: "button small", value: time, title: time }, label)));
    }
    for (const button of this.awkward.children) button.ariaPressed = button.value === this.input.value;
  }

  #refuse({ message }) {
    this.pane.classList.add("stale");
    this.error.textContent = message;
  }
}
