import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { guess, plot } from "./series.js";

// Imported this way, it stays out of the IDE's bundle until a chart is drawn.
const { Chart } = await import("../../vendor/chart.js");

const TYPES = [
  ["bar", "chart-column", gettext("Bar")],
  ["line", "chart-line", gettext("Line")],
  ["scatter", "chart-scatter", gettext("Scatter")],
  ["pie", "chart-pie", gettext("Pie")],
];
const SERIES_COLOURS = 12;
// With more points than this, a line is drawn without dots.
const DOTTED = 60;

/** A chart beside the controls that choose its columns. */
export class ResultChart extends HTMLElement {
  #canvas = element("canvas", { role: "img" });
  #choices = element("div", { class: "chart-choices" });
  #notes = element("p", { class: "text-warning", role: "status" });
  #types = element("div", { class: "segmented", role: "group", "aria-label": gettext("Kind of chart") });
  #fields = element("div", { class: "chart-fields" });
  #chart;
  #columns;
  #rows;
  #choice;
  // Once the user has picked columns, a change of kind keeps them.
  #picked;
  #scheme = matchMedia("(prefers-color-scheme: dark)");
  #theme = new MutationObserver(() => this.#draw());

  connectedCallback() {
    this.className = "result-chart";
    this.#types.replaceChildren(...TYPES.map((type) => this.#typeButton(...type)));
    this.#choices.replaceChildren(this.#types, this.#notes, this.#fields);
    this.replaceChildren(element("div", { class: "chart-plot" }, this.#canvas), this.#choices);
    this.#theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    this.#scheme.addEventListener("change", this.#draw);
    this.#draw();
  }

  disconnectedCallback() {
    this.#theme.disconnect();
    this.#scheme.removeEventListener("change", this.#draw);
    this.#chart?.destroy();
  }

  show(columns, rows) {
    const isNew = columns !== this.#columns;
    [this.#columns, this.#rows] = [columns, rows];
    if (isNew) this.#guess();
    this.#draw();
  }

  #guess(type) {
    [this.#choice, this.#picked] = [guess(this.#columns, type), false];
    this.#offerColumns();
  }

  #pick(change) {
    Object.assign(this.#choice, change);
    this.#picked = true;
    this.#draw();
  }

  #typeButton(type, picture, label) {
    const button = element("button", { type: "button", value: type, "aria-label": label, title: label }, icon(picture));
    button.addEventListener("click", () => {
      if (this.#picked && (type !== "scatter" || this.#choice.x?.kind === "number")) {
        this.#choice.type = type;
        this.#offerColumns();
      } else {
        this.#guess(type);
      }
      this.#draw();
    });
    return button;
  }

  #offerColumns() {
    const { type, values } = this.#choice;
    const numbers = this.#columns.filter(({ kind }) => kind === "number");
    const select = (key, label, none, columns) => {
      const options = columns.map((column) => new Option(column.name, column.index, false, column === this.#choice[key]));
      const list = element("select", { "aria-label": label }, new Option(none, "none"), ...options);
      list.addEventListener("change", () => this.#pick({ [key]: this.#columns[list.value] }));
      return element("label", {}, label, list);
    };
    const boxes = numbers.map((column) => element("input", { type: "checkbox", checked: values.includes(column) }));
    const labels = boxes.map((box, at) => element("label", {}, box, element("span", { class: "truncate" }, numbers[at].name)));
    const ticks = element("fieldset", {}, element("legend", {}, gettext("Values")), ...labels);
    ticks.addEventListener("change", () => this.#pick({ values: numbers.filter((_, at) => boxes[at].checked) }));
    this.#fields.replaceChildren(
      select("x", type === "pie" ? gettext("Slices") : gettext("X axis"), gettext("Row number"), type === "scatter" ? numbers : this.#columns),
      type === "pie" ? "" : select("split", gettext("Split by"), gettext("Nothing"), this.#columns),
      ticks,
    );
  }

  /** A canvas cannot read light-dark(), so the element works each colour out. */
  #colour(token) {
    this.#canvas.style.color = `var(${token})`;
    return getComputedStyle(this.#canvas).color;
  }

  #draw = () => {
    if (!this.#choice || this.hidden) return;
    const { type, x, values } = this.#choice;
    for (const button of this.#types.children) button.ariaPressed = button.value === type;
    this.#chart?.destroy();
    this.#canvas.ariaLabel = gettext("Chart of {values} by {name}", {
      values: values.map(({ name }) => name).join(", "),
      name: x?.name ?? gettext("Row number"),
    });
    if (!values.length || !this.#rows.length) {
      this.#notes.textContent = this.#rows.length ? gettext("A chart needs a column of numbers under Values.") : gettext("There are no rows to draw.");
      return;
    }
    const { data, notes } = plot(this.#rows, this.#choice);
    this.#notes.textContent = notes.join(" ");
    this.#chart = new Chart(this.#canvas, { type, data: this.#coloured(data), options: this.#options(data) });
  };

  #coloured(data) {
    const colours = Array.from({ length: SERIES_COLOURS }, (_, at) => this.#colour(`--series-${at + 1}`));
    const pie = { backgroundColor: colours, borderColor: this.#colour("--surface") };
    const datasets = data.datasets.map((series, at) => ({
      ...series,
      ...(this.#choice.type === "pie" ? pie : { backgroundColor: colours[at], borderColor: colours[at] }),
    }));
    return { ...data, datasets };
  }

  #options({ labels = [], datasets }) {
    const { type, x, values } = this.#choice;
    const [color, lines] = [this.#colour("--muted"), this.#colour("--border")];
    Object.assign(Chart.defaults.font, { family: getComputedStyle(this).fontFamily, size: 11 });
    const axis = (text, gridded) => ({
      title: { display: Boolean(text), text, color, padding: 0 },
      ticks: { color, maxRotation: type === "bar" ? 45 : 0, autoSkipPadding: type === "bar" ? 2 : 16, sampleSize: 50 },
      grid: { display: gridded, color: lines },
      border: { color: lines },
    });
    return {
      animation: false,
      maintainAspectRatio: false,
      spanGaps: Boolean(this.#choice.split),
      interaction: type === "bar" || type === "line" ? { mode: "index", intersect: false } : {},
      elements: { point: { radius: labels.length > DOTTED ? 0 : 2.5 }, line: { borderWidth: 2 }, bar: { borderRadius: 2 } },
      plugins: {
        legend: { display: type === "pie" || datasets.length > 1, position: type === "pie" ? "right" : "top", labels: { color, boxWidth: 10, boxHeight: 10 } },
      },
      scales: type === "pie" ? {} : { x: axis(x?.name, type === "scatter"), y: axis(values.length === 1 && values[0].name, true) },
    };
  }
}

customElements.define("result-chart", ResultChart);
