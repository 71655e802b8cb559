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

  constructor(ask) {
    this.#ask = ask;
  }

  start(wait = 0) {
    this.stop();
    this.#delay = Math.max(wait, FIRST_DELAY);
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

  async #poll(signal) {
    let longest;
    try {
      longest = await this.#ask((url, headers) => request(url, { headers, signal, quiet: true, cache: "no-store" }));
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
    this.#later(this.#delay, signal);
  }
}
