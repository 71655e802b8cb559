import { Poller } from "../history/poller.js";

const WHILE_HIDDEN = 400;

/**
 * Keeps an element up to date. `show(answer)` returns the most milliseconds until the next poll, or nothing once
 * there is no more to come. The event named `on` asks again at once. A hidden element waits until it is shown.
 * One that the server has already drawn gives `first`, which is like `show`'s answer.
 */
export class Live {
  #poller;
  #listening = new AbortController();

  constructor(host, { url, on, show, first }) {
    this.#poller = new Poller(async (get) => {
      if (!host.checkVisibility()) return WHILE_HIDDEN;
      const began = performance.now();
      const every = await show(await get(url));
      // A large run must not keep the server busy.
      return every && Math.max(every, 3 * (performance.now() - began));
    });
    document.addEventListener(on, () => this.#poller.start(), { signal: this.#listening.signal });
    if (first !== 0) this.#poller.start(first);
  }

  stop() {
    this.#listening.abort();
    this.#poller.stop();
  }
}
