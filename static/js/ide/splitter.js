import { recall, remember, root } from "./context.js";

const SMALLEST = 80;
const KEY_STEP = 24;
const sizes = recall("sizes", {});

function setSize(name, pixels) {
  sizes[name] = pixels;
  root.style.setProperty(name, pixels ? `${pixels}px` : "");
}

for (const [name, pixels] of Object.entries(sizes)) setSize(name, pixels);

/** Resizes the pane before or after it through a CSS variable, so that all tabs agree. */
class PaneSplitter extends HTMLElement {
  constructor() {
    super();
    this.addEventListener("pointerdown", (event) => this.drag(event));
    this.addEventListener("dblclick", () => this.resize(null));
    this.addEventListener("focus", () => (this.ariaValueNow = this.share));
    this.addEventListener("keydown", (event) => {
      const way = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
      if (!way) return;
      event.preventDefault();
      this.resize(this.measure(this.pane) + way * this.growth * KEY_STEP);
    });
  }

  connectedCallback() {
    Object.assign(this, { role: "separator", tabIndex: 0, ariaValueNow: this.share });
  }

  get growth() {
    return this.dataset.pane === "before" ? 1 : -1;
  }

  get pane() {
    return this.growth > 0 ? this.previousElementSibling : this.nextElementSibling;
  }

  get share() {
    return Math.round((100 * this.measure(this.pane)) / this.measure(this.parentElement)) || 0;
  }

  measure(node) {
    return this.ariaOrientation === "vertical" ? node.offsetWidth : node.offsetHeight;
  }

  resize(pixels) {
    setSize(this.dataset.size, pixels === null ? null : Math.max(SMALLEST, Math.round(pixels)));
    this.ariaValueNow = this.share;
    remember("sizes", sizes);
  }

  drag(start) {
    start.preventDefault();
    const axis = this.ariaOrientation === "vertical" ? "clientX" : "clientY";
    const size = this.measure(this.pane);
    const move = (event) => this.resize(size + this.growth * (event[axis] - start[axis]));
    this.setPointerCapture(start.pointerId);
    this.addEventListener("pointermove", move);
    this.addEventListener("lostpointercapture", () => this.removeEventListener("pointermove", move), { once: true });
  }
}

customElements.define("pane-splitter", PaneSplitter);
