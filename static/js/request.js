import { gettext } from "./i18n.js";
import { toast } from "./toast.js";

/** Read at each use, because signing in again in another tab changes it. */
export function csrfToken() {
  return document.cookie.match(/(?:^|; )dateloom_csrf=([^;]*)/)?.[1] ?? "";
}

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export class RequestError extends Error {
  /** `status` is 0 when the server was not reached; `data` is the JSON body, if it had one. */
  constructor(status, contentType, text) {
    const data = parseJson(text);
    let said = data?.message ?? data?.error;
    if (contentType?.startsWith("text/plain")) said = text.slice(0, 500);
    if (contentType?.startsWith("text/html")) {
      said = new DOMParser().parseFromString(text, "text/html").querySelector("[data-error]")?.textContent;
    }
    const fallback = status
      ? gettext("The request failed ({status}). Try again.", { status })
      : gettext("Dateloom cannot be reached. Check your connection.");
    super((typeof said === "string" && said.trim()) || fallback);
    this.status = status;
    this.data = data;
  }
}

export function showFailure(error) {
  if (error.status !== 401) return toast(error.message, { kind: "error" });
  // Another tab, so that what is typed in this one stays.
  const action = { label: gettext("Sign in"), run: () => window.open("/sign-in/") };
  return toast(error.message, { kind: "warning", action, sticky: true });
}

/**
 * Send and receive JSON. A failure throws a RequestError, and shows a toast unless `quiet`.
 * `heard` is called with the response's headers.
 */
export async function request(url, { json, quiet = false, headers, heard, ...options } = {}) {
  let error;
  try {
    const response = await fetch(url, {
      method: json === undefined && !options.body ? "GET" : "POST",
      body: JSON.stringify(json),
      headers: {
        "X-CSRFToken": csrfToken(),
        "X-Requested-With": "fetch",
        ...(json !== undefined && { "Content-Type": "application/json" }),
        ...headers,
      },
      ...options,
    });
    heard?.(response.headers);
    const type = response.headers.get("Content-Type");
    const text = await response.text();
    if (response.ok) return type?.includes("json") ? parseJson(text) : text;
    error = new RequestError(response.status, type, text);
  } catch (cause) {
    if (cause.name === "AbortError") throw cause;
    error = new RequestError(0, null, "");
  }
  if (!quiet) showFailure(error);
  throw error;
}

/**
 * Send through htmx, which swaps the answer in or shows the failure. Resolves to whether an answer came.
 * On its own, htmx rejects with no reason when a request is cut off, which is logged as an empty error.
 */
export function swap(verb, url, options) {
  return htmx.ajax(verb, url, options).then(() => true, () => false);
}
