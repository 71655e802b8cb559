// One file on its way to one connection of a source.
import { gettext } from "../i18n.js";
import { RequestError, csrfToken, request } from "../request.js";

const TRIES = 4;
const RETRY_MS = 1000;

export class Transfer {
  #base;
  #headers;

  constructor(base) {
    this.#base = base;
  }

  /** Send the file in pieces, telling `progress` how many bytes have gone. */
  async send(file, { source, development, pieceBytes, signal, progress }) {
    const json = { source, development, name: file.name, size: file.size };
    const { ticket } = await this.#post("begin/", { json, signal });
    this.#headers = { "X-Upload": ticket };
    for (let offset = 0, failures = 0; offset < file.size; ) {
      try {
        const piece = file.slice(offset, offset + pieceBytes);
        offset = await this.#sendPiece(piece, offset, signal, progress);
        failures = 0;
      } catch (error) {
        if (![0, 502, 503, 504].includes(error.status) || ++failures === TRIES) throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS * failures));
      }
    }
  }

  preview(json, signal) {
    return this.#post("preview/", { json, signal });
  }

  /** Resolves to the last step, which has `loaded` or `problems`. */
  async load(json, { signal, progress }) {
    const headers = { ...this.#headers, "X-CSRFToken": csrfToken(), "X-Requested-With": "fetch", "Content-Type": "application/json" };
    try {
      const response = await fetch(`${this.#base}load/`, { method: "POST", headers, body: JSON.stringify(json), signal });
      if (!response.ok) throw new RequestError(response.status, response.headers.get("Content-Type"), await response.text());
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", read; !(read = await reader.read()).done; ) {
        const lines = (rest + read.value).split("\n");
        rest = lines.pop();
        for (const step of lines.map((line) => JSON.parse(line))) {
          if (!step.stage) return step;
          progress(step);
        }
      }
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    throw new Error(gettext("The connection was lost. The table has all of the rows or none: look at it before you load again."));
  }

  discard() {
    if (this.#headers) this.#post("discard/", { json: {}, keepalive: true }).catch(() => {});
  }

  #post(step, options) {
    return request(this.#base + step, { ...options, quiet: true, headers: this.#headers });
  }

  // fetch cannot tell how much of a body has been sent.
  #sendPiece(piece, offset, signal, progress) {
    signal.throwIfAborted();
    const sending = new XMLHttpRequest();
    const abort = () => sending.abort();
    signal.addEventListener("abort", abort);
    sending.open("POST", `${this.#base}piece/?offset=${offset}`);
    const headers = { ...this.#headers, "X-CSRFToken": csrfToken(), "X-Requested-With": "fetch", "Content-Type": "application/octet-stream" };
    for (const header of Object.entries(headers)) sending.setRequestHeader(...header);
    sending.upload.addEventListener("progress", ({ loaded }) => progress(offset + loaded));
    return new Promise((resolve, reject) => {
      sending.addEventListener("loadend", () => {
        signal.removeEventListener("abort", abort);
        if (signal.aborted) reject(signal.reason);
        else if (sending.status === 200) resolve(JSON.parse(sending.responseText).received);
        else reject(new RequestError(sending.status, sending.getResponseHeader("Content-Type"), sending.responseText));
      });
      sending.send(piece);
    });
  }
}
