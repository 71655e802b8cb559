import { gettext } from "./i18n.js";
import { on } from "./dom.js";
import { RequestError, csrfToken, showFailure, swap } from "./request.js";
import { toast } from "./toast.js";

const CSRF_FIELD = "csrfmiddlewaretoken";
// Polls that are failing, by address, with the toast that said so.
const failingPolls = new Map();

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  // Django prefers the field, which may date from an earlier sign-in.
  detail.formData.delete(CSRF_FIELD);
});

// A request that was queued or held back is issued anew, with a promise that no caller could catch.
document.addEventListener("htmx:confirm", ({ detail }) => {
  detail.etc.returnPromise = false;
}, true);

on("submit", "form", (form) => {
  const field = form.elements[CSRF_FIELD];
  if (field && csrfToken()) field.value = csrfToken();
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  if (xhr.status < 200 || xhr.status >= 400) return;
  failingPolls.get(requestConfig.path)?.remove();
  failingPolls.delete(requestConfig.path);
});

for (const type of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, ({ detail: { xhr, requestConfig } }) => {
    const { path, verb, triggeringEvent } = requestConfig;
    const isPoll = verb === "get" && !triggeringEvent?.isTrusted;
    if (isPoll && failingPolls.has(path)) return;
    const note = showFailure(new RequestError(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText));
    if (isPoll) failingPolls.set(path, note);
  });
}

document.addEventListener("toast", ({ detail: { message, kind, undo } }) => {
  const run = () => swap("post", undo, { swap: "none" });
  toast(message, { kind, action: undo && { label: gettext("Undo"), run } });
});

for (const { textContent, dataset } of document.getElementById("messages").content.children) {
  toast(textContent, { kind: dataset.kind });
}
