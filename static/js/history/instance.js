import { on } from "../dom.js";

on("click", ".instance-view [data-show-failing]", (button) => {
  const script = button.closest(".instance-view").querySelector("ran-script");
  script.focus({ preventScroll: true });
  script.querySelector(".failing").scrollIntoView({ block: "center" });
});
on("click", ".instance-view [data-enlarge]", (button) => {
  button.ariaPressed = button.ariaPressed !== "true";
  button.closest(".card").scrollIntoView({ block: "nearest" });
});
