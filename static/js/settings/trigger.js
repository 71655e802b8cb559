// Picking an unsatisfied slot in the trigger dialog.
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
