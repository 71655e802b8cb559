// CodeMirror draws only what is in sight, so a million lines or one endless line cost little.
import { state, view } from "../../vendor/codemirror.js";

const { Decoration, EditorView } = view;
const MOST_MATCHES = 10_000;
const NEAR_THE_END = 24;
const MATCH = Decoration.mark({ class: "log-match" });
const CURRENT = Decoration.mark({ class: "log-match current" });

export class LogText {
  #editor;
  #counter;
  #marks = new state.Compartment();
  #following = true;
  #heldBreak = "";
  #words = "";
  #matches = [];
  #current = 0;

  constructor(parent, counter) {
    this.#counter = counter;
    this.#editor = new EditorView({
      parent,
      extensions: [
        state.EditorState.readOnly.of(true),
        EditorView.contentAttributes.of({ "aria-label": "Log", inputmode: "none" }),
        EditorView.lineWrapping,
        view.lineNumbers(),
        this.#marks.of([]),
      ],
    });
    const scroller = this.#editor.scrollDOM;
    let top = 0;
    scroller.addEventListener("scroll", () => {
      // Growth alone moves the end away too, so only scrolling up stops the following.
      if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END) this.#following = true;
      else if (scroller.scrollTop < top) this.#following = false;
      top = scroller.scrollTop;
    });
  }

  get isEmpty() {
    return this.#editor.state.doc.length === 0;
  }

  append(text) {
    const from = this.#editor.state.doc.length;
    // Held back, or it would show as an empty last line.
    const lineBreak = text.endsWith("\n") ? "\n" : "";
    const insert = this.#heldBreak + text.slice(0, text.length - lineBreak.length);
    this.#heldBreak = lineBreak;
    this.#editor.dispatch({ changes: { from, insert } });
    if (this.#words) this.#find();
    else if (this.#following) this.#reveal(this.#editor.state.doc.length, "end");
  }

  search(words) {
    [this.#words, this.#current] = [words, 0];
    this.#find();
    this.step(0);
  }

  step(by) {
    const count = this.#matches.length;
    if (!count) return;
    this.#current = (this.#current + by + count) % count;
    this.#mark();
    this.#reveal(this.#matches[this.#current], "center");
  }

  destroy() {
    this.#editor.destroy();
  }

  #reveal(position, y) {
    // CodeMirror would scroll the page as well, away from what the user is reading.
    const outer = [];
    for (let box = this.#editor.dom; box; box = box.parentElement) outer.push([box, box.scrollTop]);
    this.#editor.dispatch({ effects: EditorView.scrollIntoView(position, { y }) });
    requestAnimationFrame(() => outer.forEach(([box, top]) => box.scrollTop !== top && (box.scrollTop = top)));
  }

  #find() {
    this.#matches = [];
    if (this.#words) {
      const pattern = new RegExp(this.#words.replace(/[^\w\s]/g, "\\$&"), "gi");
      for (const { index } of this.#editor.state.doc.toString().matchAll(pattern)) {
        if (this.#matches.push(index) === MOST_MATCHES) break;
      }
    }
    this.#mark();
  }

  #mark() {
    const ranges = this.#matches.map((at, index) =>
      (index === this.#current ? CURRENT : MATCH).range(at, at + this.#words.length),
    );
    this.#editor.dispatch({ effects: this.#marks.reconfigure(EditorView.decorations.of(Decoration.set(ranges))) });
    const count = this.#matches.length;
    const total = count.toLocaleString("en") + (count === MOST_MATCHES ? "+" : "");
    this.#counter.textContent = count ? `${this.#current + 1} of ${total}` : this.#words && "No matches";
  }
}
