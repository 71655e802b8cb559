// Small behaviours that markup asks for with a data attribute.
import { gettext } from "./i18n.js";
import { element, on } from "./dom.js";
import { toast } from "./toast.js";

function markTheme() {
  for (const button of document.querySelectorAll("[data-set-theme]")) {
    button.ariaPressed = button.dataset.setTheme === document.documentElement.dataset.theme;
  }
}

markTheme();
on("click", "[data-set-theme]", ({ dataset: { setTheme } }) => {
  localStorage.setItem("dateloom.theme", setTheme);
  document.documentElement.dataset.theme = setTheme;
  markTheme();
});

on("click", "[data-copy]", (button) => {
  const source = document.querySelector(button.dataset.copy);
  // navigator.clipboard is missing on plain HTTP, which many intranets use.
  const holder = element("textarea", { class: "visually-hidden" }, source.value ?? source.textContent);
  button.after(holder);
  holder.select();
  const copied = document.execCommand("copy");
  holder.remove();
  button.focus();
  toast(copied ? gettext("Copied.") : gettext("The browser refused to copy. Select the text instead."), {
    kind: copied ? "success" : "error",
  });
});

on("change", "[data-select], [data-select-all]", (box) => {
  const table = box.closest("table");
  const all = table.querySelector("[data-select-all]");
  const rows = [...table.querySelectorAll("[data-select]:enabled")];
  if (box === all) for (const row of rows) row.checked = all.checked;
  const count = rows.filter((row) => row.checked).length;
  if (all) {
    all.checked = count > 0 && count === rows.length;
    all.indeterminate = count > 0 && count < rows.length;
  }
  table.dispatchEvent(new CustomEvent("rows-selected", { bubbles: true, detail: { count } }));
});
