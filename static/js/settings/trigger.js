// Picking a slot in the trigger dialog.
import { on } from "../dom.js";

on("click", ".trigger-dialog [data-plan-time]", (button) => {
  const box = button.form.elements.plan_time;
  box.value = button.ariaPressed === "true" ? "" : button.dataset.planTime;
  box.dispatchEvent(new Event("input", { bubbles: true }));
});

on("input", ".trigger-dialog [name=plan_time]", (box) => {
  box.removeAttribute("aria-invalid");
  for (const button of box.form.querySelectorAll("[data-plan-time]")) {
    button.ariaPressed = button.dataset.planTime === box.value;
  }
});

// A run at a slot starts from the schedule's values. What the user has typed stays.
on("htmx:afterSwap", "#trigger-reading", (reading) => {
  const { elements } = reading.closest("form");
  for (const { dataset, value } of reading.querySelectorAll("data")) {
    const [box, start] = [elements[`value.${dataset.name}`], elements[`default.${dataset.name}`]];
    if (!box) continue;
    const isUntouched = box.value === start.value;
    if (isUntouched) box.value = value;
    // Read back, as a box of one line drops line breaks.
    start.value = isUntouched ? box.value : value;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
