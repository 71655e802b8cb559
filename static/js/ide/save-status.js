// Says plainly whether the draft is saved, and what to do if it is not.
import { gettext } from "../i18n.js";
import { element, icon } from "../dom.js";

const BADGES = {
  saved: ["cloud-check", gettext("Saved")],
  saving: ["ellipsis", gettext("Saving…")],
  offline: ["cloud-off", gettext("Not saved: offline")],
  "signed-out": ["lock", gettext("Not saved: signed out")],
  refused: ["circle-alert", gettext("Not saved")],
  conflict: ["git-compare", gettext("Not saved: conflict")],
};

function trouble(draft, resolve) {
  const kept = draft.isKept ? gettext("Your typing is kept in this browser") : gettext("This browser has no room to keep your typing, so leave this page open. It is kept here");
  const retry = [gettext("Try now"), () => draft.flush()];
  return {
    offline: [gettext("Dateloom cannot be reached. {kept}, and will be saved when the connection is back.", { kept }), ...retry],
    // Another window, so that this one keeps its undo history and dialogs.
    "signed-out": [gettext("You are signed out. {kept}, and will be saved once you sign in.", { kept }), gettext("Sign in again"), () => window.open("/sign-in/")],
    refused: [gettext("{message} {kept}.", { message: draft.message, kept }), ...retry],
    conflict: [gettext("{savedBy} saved this task while you were editing it. {kept}.", { savedBy: draft.theirs?.savedBy, kept }), gettext("Compare and choose"), resolve],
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
