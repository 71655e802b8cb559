// Pan and zoom, which only ever change one transform.
const SMALLEST = 0.002;
const LARGEST = 2;
const FAR = 0.28;
const READABLE = 0.55;
const MARGIN = { x: 24, y: 52 };
const SLOP = 4;

/** Follow a pressed pointer until it is let go. `end` is told whether it was a drag or a click. */
export function drag(start, { move, end }) {
  const listening = new AbortController();
  let dragged = false;
  const listen = (type, handle) => document.addEventListener(type, handle, { signal: listening.signal });
  listen("pointermove", (event) => {
    if (event.pointerId !== start.pointerId) return;
    dragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > SLOP;
    if (dragged) move(event);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    listen(type, (event) => {
      listening.abort();
      end(event, dragged);
    });
  }
}

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  // Until its user moves it, it keeps the graph in sight by itself.
  moved = false;

  constructor(frame, layer) {
    Object.assign(this, { frame, layer });
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** Where a pointer is in the graph's own coordinates. */
  point({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: (clientX - left - this.x) / this.scale, y: (clientY - top - this.y) / this.scale };
  }

  pan(start, clicked) {
    const { x, y } = this;
    drag(start, {
      move: ({ clientX, clientY }) => {
        this.frame.classList.add("panning");
        this.#move(x + clientX - start.clientX, y + clientY - start.clientY);
      },
      end: (_, dragged) => (dragged ? this.frame.classList.remove("panning") : clicked()),
    });
  }

  zoom(factor, at = this.centre()) {
    const scale = Math.min(LARGEST, Math.max(SMALLEST, this.scale * factor));
    this.#move(this.x + at.x * (this.scale - scale), this.y + at.y * (this.scale - scale), scale);
  }

  /** With `readable`, a graph that is too large shows its top instead of shrinking further. */
  fit(boxes, { readable = false } = {}) {
    const { clientWidth: width, clientHeight: height } = this.frame;
    if (!boxes.length || !width) return;
    const [left, right] = extent(boxes, "x", "width");
    const [top, bottom] = extent(boxes, "y", "height");
    const whole = Math.min(1, (width - 2 * MARGIN.x) / (right - left), (height - 2 * MARGIN.y) / (bottom - top));
    const scale = Math.max(whole, readable ? READABLE : SMALLEST);
    const first = boxes.reduce((a, b) => (b.y < a.y ? b : a));
    const middle = (right - left) * scale > width ? first.x : (left + right) / 2;
    const spare = (height - (bottom - top) * scale) / 2;
    this.#move(width / 2 - middle * scale, Math.max(spare, MARGIN.y) - top * scale, scale);
    this.moved = scale < READABLE;
  }

  /** Move as little as it takes to show a box at a readable size. */
  reveal(box) {
    const { clientWidth: width, clientHeight: height } = this.frame;
    if (!width) return;
    if (this.scale < READABLE) return this.#move(width / 2 - box.x, height / 2 - box.y, 1);
    const shift = (centre, half, size, margin) =>
      Math.max(0, margin - (centre - half)) || Math.min(0, size - margin - (centre + half));
    const dx = shift(this.x + box.x * this.scale, (box.width * this.scale) / 2, width, MARGIN.x);
    const dy = shift(this.y + box.y * this.scale, (box.height * this.scale) / 2, height, MARGIN.y);
    if (Math.abs(dx) + Math.abs(dy) > 1) this.#move(this.x + dx, this.y + dy);
  }

  centre() {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return this.point({ clientX: left + width / 2, clientY: top + height / 2 });
  }

  #wheel(event) {
    const zooms = event.ctrlKey || event.metaKey;
    // In a page that scrolls, the wheel is the page's until the graph has been clicked.
    const page = document.scrollingElement;
    if (!zooms && page.scrollHeight > page.clientHeight && !this.frame.matches(":focus-within")) return;
    event.preventDefault();
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 16 : 1));
    if (zooms) this.zoom(Math.exp(-Math.max(-25, Math.min(25, dy)) / 100), this.point(event));
    else if (event.shiftKey && !dx) this.#move(this.x - dy, this.y);
    else this.#move(this.x - dx, this.y - dy);
  }

  #move(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale, moved: true });
    this.frame.classList.toggle("far", scale < FAR);
    this.layer.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
  }
}

function extent(boxes, axis, size) {
  return [
    Math.min(...boxes.map((box) => box[axis] - box[size] / 2)),
    Math.max(...boxes.map((box) => box[axis] + box[size] / 2)),
  ];
}
