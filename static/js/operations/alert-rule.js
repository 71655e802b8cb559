// Narrows a rule's list of workflows. What is ticked stays in sight.
import { on } from "../dom.js";

on("input", "[data-find-workflow]", (input) => {
  const text = input.value.trim().toLowerCase();
  for (const label of input.form.querySelectorAll(".alert-workflows label")) {
    label.hidden = !label.control.checked && !label.textContent.toLowerCase().includes(text);
  }
});
on("keydown", "[data-find-workflow]", (input, event) => event.key === "Enter" && event.preventDefault());
