// The Submit dialog's ticks, and links that open a task.
import { on } from "../dom.js";
import { closeModal } from "../overlays.js";

const ticksOf = (dialog) => [...dialog.querySelectorAll("[name=change]")];

function markAll(dialog) {
  const all = dialog.querySelector("[data-tick-all]");
  if (!all) return;
  const ticks = ticksOf(dialog);
  all.checked = ticks.every((tick) => tick.checked);
  all.indeterminate = !all.checked && ticks.some((tick) => tick.checked);
}

on("htmx:load", ".submit-dialog", markAll);
on("change", ".submit-changes [type=checkbox]", (box) => {
  if (box.matches("[data-tick-all]")) for (const tick of ticksOf(box.form)) tick.checked = box.checked;
  markAll(box.form);
  box.form.dispatchEvent(new CustomEvent("ticks-changed"));
});

on("click", "a[data-show-task]", (link, event) => {
  // Away from this project's IDE, it is an ordinary link.
  if (link.pathname !== location.pathname || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  closeModal();
  const detail = { id: Number(link.dataset.showTask), line: Number(link.dataset.line) || undefined };
  document.dispatchEvent(new CustomEvent("open-task", { detail }));
});
