// CodeMirror draws only what is in sight, so a million lines or one endless line cost little.
import { gettext } from "../i18n.js";
import { state, view } from "../../vendor/codemirror.js";

const { Decoration, EditorView } = view;
const MOST_MATCHES = 10_000;
// On each side of the current match: thousands of marks in one line are slow to lay out.
const MARKED = 150;
const NEAR_THE_END = 24;
const MATCH = Decoration.mark({ class: "log-match" });
const CURRENT = Decoration.mark({ class: "log-match current" });

/** CodeMirror would scroll the page as well, away from what the user is reading. */
function scrollOnlyTheLog(editor, _range, { y }) {
  if (y === "nearest") return false;
  const outer = [];
  for (let box = editor.dom; box; box = box.parentElement) outer.push([box, box.scrollTop]);
  queueMicrotask(() => outer.forEach(([box, top]) => box.scrollTop !== top && (box.scrollTop = top)));
  return false;
}

export class LogText {
  #editor;
  #counter;
  #marks = new state.Compartment();
  #size = new ResizeObserver(() => this.#follow());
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
        EditorView.contentAttributes.of({ "aria-label": gettext("Log"), inputmode: "none", tabindex: 0 }),
        EditorView.lineWrapping,
        // A scroll to the end waits for the next frame, and by then the user may have scrolled up.
        EditorView.scrollHandler.of((_editor, _range, { y }) => y === "end" && !this.#following),
        EditorView.scrollHandler.of(scrollOnlyTheLog),
        view.lineNumbers(),
        this.#marks.of([]),
      ],
    });
    const scroller = this.#editor.scrollDOM;
    let top = 0;
    const notice = () => {
      // Growth alone moves the end away too, so only scrolling up stops the following.
      if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END) this.#following = true;
      else if (scroller.scrollTop < top) this.#following = false;
      top = scroller.scrollTop;
    };
    // Before CodeMirror's own listener, which carries out a scroll to the end that is still waiting.
    scroller.addEventListener("scroll", notice, { capture: true });
    // An error above the log takes room from it, and a hidden tab has none.
    this.#size.observe(scroller);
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
    const growth = this.#editor.state.update({ changes: { from, insert } });
    // Out of sight, CodeMirror would draw every new line. Given a whole state, it draws a screenful.
    if (this.#editor.inView) this.#editor.dispatch(growth);
    else this.#editor.setState(growth.state);
    if (this.#words) this.#find();
    this.#follow();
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
    this.#size.disconnect();
    this.#editor.destroy();
  }

  #follow() {
    if (this.#following && !this.#words) this.#reveal(this.#editor.state.doc.length, "end");
  }

  #reveal(position, y) {
    this.#editor.dispatch({ effects: EditorView.scrollIntoView(position, { y }) });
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
    const near = this.#matches.slice(Math.max(0, this.#current - MARKED), this.#current + MARKED);
    const current = this.#matches[this.#current];
    const ranges = near.map((at) => (at === current ? CURRENT : MATCH).range(at, at + this.#words.length));
    this.#editor.dispatch({ effects: this.#marks.reconfigure(EditorView.decorations.of(Decoration.set(ranges))) });
    const count = this.#matches.length;
    const total = count.toLocaleString("en") + (count === MOST_MATCHES ? "+" : "");
    this.#counter.textContent = count ? gettext("{current} of {total}", { current: this.#current + 1, total }) : this.#words && gettext("No matches");
  }
}
