// Joins the IDE to the events of the fragments that it shows.
import { gettext } from "../i18n.js";
import { on } from "../dom.js";
import { toast } from "../toast.js";
import { announce } from "./context.js";
import "./explorer.js";
import { items } from "./items.js";
import "./run-dialog.js";
import "./splitter.js";
import { tabs } from "./tabs.js";
import { create } from "./tree-actions.js";
import "./tree-drops.js";
import { reveal } from "./tree.js";

const modal = document.getElementById("modal");
const scripts = () => tabs.all.flatMap(({ script }) => script ?? []);
const unsaved = () => scripts().filter(({ draft }) => draft.isDirty);
const saveAll = () => Promise.all(unsaved().map(({ draft }) => draft.flush()));

function goToLine(id, line) {
  if (line > 0 && tabs.active?.key === `task/${id}`) announce("go-to-line", { id: Number(id), line: Math.ceil(line) });
}

on("click", ".ide-welcome [data-new], #ide-new [data-new]", ({ dataset }) => create(dataset.new));
document.addEventListener("open-task", async ({ detail: { id, line } }) => {
  await tabs.open(`task/${id}`);
  goToLine(id, line);
});
document.addEventListener("open-folder", async ({ detail }) => {
  await items.reload();
  reveal(`folder/${detail.id}`);
});
document.addEventListener("open-workflow", ({ detail }) => tabs.open(`workflow/${detail.id}`));
document.addEventListener("run-started", ({ detail }) => {
  (tabs.all.find(({ key }) => key === detail.key) ?? tabs.active)?.showRun(detail.url);
  for (const tab of tabs.all) tab.mayHaveRun ||= tab !== tabs.active && Boolean(tab.script) && tab.workflowId === detail.workflow;
});

document.addEventListener("draft-changed", ({ detail }) => {
  const typedIn = items.get(`task/${detail?.typedIn}`);
  // Typing changes no more than one mark in the tree, and seldom that.
  if (!typedIn || detail.submitted || typedIn.production === "same") items.reload();
  if (!typedIn) tabs.active?.script?.refresh();
});

// A dialog reads the saved draft, so typing is saved before its request goes out.
document.addEventListener("htmx:confirm", async (event) => {
  const { target, elt, issueRequest } = event.detail;
  if (target !== modal || !unsaved().length) return;
  event.preventDefault();
  await saveAll();
  const stuck = unsaved().find(({ tab }) => tab.workflowId === tabs.active.workflowId);
  if (!stuck || elt.closest(".ide-explorer")) issueRequest();
  else if (stuck.draft.theirs) stuck.offerConflict();
  else toast(gettext("{name} has to be saved first. {message}", { name: stuck.tab.item.name, message: stuck.draft.message }), { kind: "warning" });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
  if (document.querySelector("dialog:modal") || !tabs.active) return;
  event.preventDefault();
  tabs.active.run();
});

function catchUp() {
  saveAll();
  items.reload();
  tabs.active?.script?.catchUp();
}

addEventListener("focus", catchUp);
addEventListener("online", catchUp);
document.addEventListener("visibilitychange", () => document.hidden && saveAll());
addEventListener("pagehide", () => scripts().forEach((script) => script.park?.()));
addEventListener("beforeunload", (event) => {
  if (unsaved().some(({ draft }) => !draft.isKept)) event.preventDefault();
});

const asked = new URLSearchParams(location.search);
tabs.start().then(() => goToLine(asked.get("task"), asked.get("line")));
