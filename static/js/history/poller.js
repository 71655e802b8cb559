import { request, showFailure } from "../request.js";

const FIRST_DELAY = 50;
const RETRY_DELAY = 3000;

/**
 * Asks again and again, ever less often. `ask(get)` returns the longest delay before the
 * next time, or nothing to stop. A failure is shown once, and asking goes on.
 */
export class Poller {
  #ask;
  #timer;
  #abort;
  #failure;
  #delay;
  // The least that the server asked us to wait.
  #pause = 0;
  /** Of the last answer. Given to `get`, it gets an empty answer while nothing has changed. */
  revision = "none";

  constructor(ask) {
    this.#ask = ask;
  }

  /** Ask after `wait`. The delays after that grow from `delay`. */
  start(wait = 0, delay = wait) {
    this.stop();
    this.#delay = Math.max(delay, FIRST_DELAY);
    this.#abort = new AbortController();
    this.#later(wait, this.#abort.signal);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#abort?.abort();
  }

  #later(wait, signal) {
    if (signal.aborted) return;
    const poll = () => this.#poll(signal);
    this.#timer = setTimeout(() => {
      if (document.hidden && wait) document.addEventListener("visibilitychange", poll, { once: true, signal });
      else poll();
    }, wait);
  }

  #hear = (headers) => {
    this.#pause = Number(headers.get("X-Poll-After"));
    this.revision = headers.get("X-Revision") ?? this.revision;
  };

  async #poll(signal) {
    let longest;
    try {
      longest = await this.#ask((url, revision = "none") =>
        request(url, { headers: { "X-Revision": revision }, heard: this.#hear, signal, quiet: true, cache: "no-store" }),
      );
      this.#failure?.remove();
      this.#failure = null;
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) throw error;
      this.#failure ??= showFailure(error);
      if (error.status !== 403 && error.status !== 404) this.#later(RETRY_DELAY, signal);
      return;
    }
    if (!longest || signal.aborted) return;
    this.#delay = Math.min(this.#delay * 1.2, longest);
    this.#later(Math.max(this.#delay, this.#pause), signal);
  }
}
