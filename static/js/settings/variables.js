// Adding and removing the rows of a task's dynamic variables.
import { on } from "../dom.js";

on("click", "[data-add-variable]", (button) => {
  const group = button.closest(".variable-list");
  const row = group.querySelector("template").content.firstElementChild.cloneNode(true);
  group.querySelector(".variable-rows").append(row);
  row.querySelector("input").focus();
});

on("click", "[data-remove-variable]", (button) => {
  const group = button.closest(".variable-list");
  group.querySelector("[data-add-variable]").focus();
  button.closest(".field").remove();
  group.closest("draft-form").save(group);
});
