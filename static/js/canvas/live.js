import { request } from "../request.js";

const AFTER_FAILURE = 5000;
const WHILE_HIDDEN = 400;
const FIRST_PAUSE = 150;

/**
 * Keeps an element up to date. `show(answer)` returns the milliseconds until the next poll, or nothing once
 * there is no more to come. The event named `on` asks again at once. A hidden element waits until it is shown.
 * One that the server has already drawn gives `first`, which is like `show`'s answer.
 */
export class Live {
  #timer;
  #asking;
  #failed = false;
  #pause = FIRST_PAUSE;
  #listening = new AbortController();

  constructor(host, { url, on, show, first }) {
    Object.assign(this, { host, url, show });
    document.addEventListener(on, () => this.refresh(), { signal: this.#listening.signal });
    if (first === undefined) this.refresh();
    else if (first) this.#again(first);
  }

  refresh() {
    this.#pause = FIRST_PAUSE;
    return this.#poll();
  }

  stop() {
    this.#listening.abort();
    this.#asking?.abort();
    clearTimeout(this.#timer);
  }

  async #poll() {
    clearTimeout(this.#timer);
    this.#asking?.abort();
    if (document.hidden || !this.host.checkVisibility()) return this.#again(WHILE_HIDDEN);
    const { signal } = (this.#asking = new AbortController());
    const began = performance.now();
    try {
      const every = await this.show(await request(this.url, { signal, quiet: this.#failed }));
      this.#failed = false;
      if (!every || signal.aborted) return;
      // Quick at first, as most runs are short; never so often that a large one keeps the server busy.
      this.#pause = Math.min(this.#pause * 1.5, every);
      this.#again(Math.max(this.#pause, 3 * (performance.now() - began)));
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) throw error;
      this.#failed = true;
      if (error.status !== 403 && error.status !== 404) this.#again(AFTER_FAILURE);
    }
  }

  #again(milliseconds) {
    this.#timer = setTimeout(() => this.#poll(), milliseconds);
  }
}
