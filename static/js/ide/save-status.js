// Says plainly whether the draft is saved, and what to do if it is not.
import { element, icon } from "../dom.js";

const BADGES = {
  saved: ["cloud-check", "Saved"],
  saving: ["ellipsis", "Saving…"],
  offline: ["cloud-off", "Not saved: offline"],
  "signed-out": ["lock", "Not saved: signed out"],
  refused: ["circle-alert", "Not saved"],
  conflict: ["git-compare", "Not saved: conflict"],
};

function trouble(draft, resolve) {
  const kept = draft.isKept ? "Your typing is kept in this browser" : "This browser has no room to keep your typing, so leave this page open. It is kept here";
  const retry = ["Try now", () => draft.flush()];
  return {
    offline: [`Dateloom cannot be reached. ${kept}, and will be saved when the connection is back.`, ...retry],
    // Another window, so that this one keeps its undo history and dialogs.
    "signed-out": [`You are signed out. ${kept}, and will be saved once you sign in.`, "Sign in again", () => window.open("/sign-in/")],
    refused: [`${draft.message} ${kept}.`, ...retry],
    conflict: [`${draft.theirs?.savedBy} saved this task while you were editing it. ${kept}.`, "Compare and choose", resolve],
  }[draft.status];
}

export function showSaveStatus(tab, draft, resolve) {
  const badge = tab.find("[data-saved]");
  const notice = tab.find(".ide-trouble");
  const [text, label, run] = trouble(draft, resolve) ?? [];
  if (badge.dataset.saved === draft.status && notice.dataset.text === (text ?? "")) return;
  const [mark, words] = BADGES[draft.status];
  badge.dataset.saved = tab.handle.dataset.saved = draft.status;
  badge.replaceChildren(icon(mark), words);
  notice.dataset.text = text ?? "";
  notice.hidden = !text;
  if (!text) return;
  const button = element("button", { class: "button small" }, label);
  button.addEventListener("click", run);
  notice.classList.add("warning");
  notice.replaceChildren(icon(mark), element("div", { class: "grow" }, text), button);
}
