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
  #cache;

  /** With `cache: "no-cache"` the browser revalidates, so an unchanged answer costs no download. */
  constructor(ask, { cache = "no-store" } = {}) {
    this.#ask = ask;
    this.#cache = cache;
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

  async #poll(signal) {
    let longest;
    try {
      longest = await this.#ask((url, headers) => request(url, { headers, signal, quiet: true, cache: this.#cache }));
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
