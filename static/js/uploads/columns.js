// The table of columns. Its rows are kept from one preview to the next, so the focus stays.
import { element } from "../dom.js";
import { gettext } from "../i18n.js";

export const spellingLabel = (spelling) =>
  ({
    point: "1,234.56",
    comma: "1.234,56",
    dmy: gettext("Day first"),
    mdy: gettext("Month first"),
    ymd: gettext("Year first"),
    serial: gettext("Excel day number"),
  })[spelling] ?? gettext("Automatic");

function makeRow(place) {
  const text = (edit, list) => element("input", { "data-edit": edit, list, autocomplete: "off", spellcheck: "false" });
  const cells = [
    element("label", { class: "check" }, element("input", { type: "checkbox", "data-edit": "left_out" }), element("span", { class: "truncate" })),
    text("name", "upload-names"),
    text("type", "upload-types"),
    element("select", { "data-edit": "spelling" }),
  ];
  return element("tr", { "data-place": place }, ...cells.map((cell) => element("td", {}, cell)));
}

function fill(input, value, label) {
  // What is being typed stays.
  if (input !== document.activeElement || input.value === input.defaultValue) input.value = value;
  input.defaultValue = input.placeholder = value;
  input.ariaLabel = label;
}

export function showColumns(body, columns, { fixedTypes }) {
  while (body.rows.length > columns.length) body.lastChild.remove();
  columns.forEach((column, place) => {
    const row = body.rows[place] ?? body.appendChild(makeRow(place));
    const [tick, name, type, spelling] = row.querySelectorAll("[data-edit]");
    const heading = column.heading.trim() || gettext("Column {number}", { number: place + 1 });
    tick.checked = !column.left_out;
    tick.nextSibling.textContent = tick.nextSibling.title = heading;
    fill(name, column.name, gettext("Name of {column}", { column: heading }));
    fill(type, column.type, gettext("Type of {column}", { column: heading }));
    name.disabled = column.left_out;
    type.disabled = column.left_out || fixedTypes;
    spelling.replaceChildren(...["", ...column.spellings].map((value) => new Option(spellingLabel(value), value)));
    spelling.value = column.spelling;
    spelling.hidden = !column.spellings.length;
    spelling.ariaLabel = gettext("Spelling of {column}", { column: heading });
  });
}

/** A problem that offers readings is the spelling's. Any other may be the name's or the type's. */
export function markColumns(body, problems) {
  for (const control of body.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  for (const { place, readings = {} } of problems) {
    const edits = Object.keys(readings).length ? ["spelling"] : ["name", "type"];
    for (const edit of edits) body.rows[place]?.querySelector(`[data-edit=${edit}]`).setAttribute("aria-invalid", "true");
  }
}

/** An input lists only the choices that match its text, so a type empties while it is chosen. */
export function offerAllTypes(body) {
  body.addEventListener("pointerdown", ({ target }) => {
    if (target.dataset.edit === "type" && !target.disabled && target !== document.activeElement) target.value = "";
  });
  body.addEventListener("focusout", ({ target }) => {
    if (target.dataset.edit === "type") target.value ||= target.defaultValue;
  });
}
