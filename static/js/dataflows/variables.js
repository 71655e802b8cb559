// The variables that a result sets, and a quick way to add one.
import { element, icon } from "../dom.js";
import { gettext } from "../i18n.js";
import { address, announce } from "../ide/context.js";
import { request } from "../request.js";

export async function changeVariables(host, action, json) {
  await host.flush();
  await request(address(`task/${host.tab.item.id}/${action}/`), { json }).then(() => announce("draft-changed"), () => {});
}

export function variablesOf(host, variables, columns, output = "") {
  const label = gettext("Set a variable from…");
  const options = columns.map(([name]) => element("option", { value: name }, name));
  const add = element("select", { "aria-label": label, "data-field": "variable" }, element("option", { value: "" }, label), ...options);
  // Arrow keys change a closed list at once, so choosing is not yet adding.
  const confirm = element("button", { type: "button", class: "button small" }, gettext("Add variable"));
  confirm.addEventListener("click", () => (add.value ? changeVariables(host, "variable", { column: add.value, output }) : add.focus()));
  const chips = variables.map(({ name }) => {
    const chip = element("button", { type: "button", class: "chip mono", title: gettext("Rename or remove it under Settings") }, icon("variable"), `\${${name}}`);
    chip.addEventListener("click", () => host.tab.showSide("settings"));
    return chip;
  });
  if (!host.canEdit && !chips.length) return "";
  return element(
    "fieldset",
    { class: "field" },
    element("legend", {}, gettext("Variables, from the first row")),
    element("div", { class: "row wrap step-variables" }, ...chips, ...(host.canEdit ? [add, confirm] : [])),
  );
}
