// Keeps a script saved, through conflicts, dropped connections and reloads.
import { request } from "../request.js";
import { address, announce } from "./context.js";
import { dropUnsaved, keepUnsaved, leftovers } from "./unsaved.js";

const PAUSE = 600;
const LONGEST_WAIT = 5_000;
const FIRST_RETRY = 1_000;
const LAST_RETRY = 10_000;
const TIMEOUT = 30_000;

/** As the editor holds it. */
export const withPlainNewlines = (text) => text.replace(/\r\n?/g, "\n");

export class Draft {
  /** "saved", "saving", "offline", "signed-out", "refused" or "conflict". */
  status = "saved";
  /** The server's words for a refusal, and its draft in a conflict. */
  message = "";
  theirs = null;
  /** False when the browser had no room for the unsaved text. */
  isKept = true;
  // A text that got no answer. It goes again first, so a save that did land is no conflict.
  #unanswered = null;
  #saving = null;
  #timer;
  #dirtySince = null;
  #retryIn = FIRST_RETRY;
  #leftovers = [];
  #isClosed = false;

  /** `editor` has isTyped, replace(text, {undoable}), and showStatus() for when `status` changes. */
  constructor(taskId, { script, revision }, editor) {
    this.taskId = taskId;
    this.url = address(`task/${taskId}/script/`);
    this.text = this.saved = withPlainNewlines(script);
    this.revision = revision;
    this.editor = editor;
  }

  get isDirty() {
    return this.text !== this.saved || this.#unanswered !== null || this.theirs !== null;
  }

  recover() {
    this.#leftovers = leftovers(this.taskId);
    this.#takeLeftover();
  }

  edited(text) {
    this.text = text;
    this.#keep();
    if (!["saved", "saving", "refused"].includes(this.status)) return this.editor.showStatus();
    this.#setStatus(this.isDirty ? "saving" : "saved");
    this.#dirtySince ??= Date.now();
    this.#saveIn(Math.min(PAUSE, this.#dirtySince + LONGEST_WAIT - Date.now()));
  }

  /** Save now. Resolves to whether the server has all of the text. */
  async flush() {
    clearTimeout(this.#timer);
    this.#saving ??= this.#saveAll().finally(() => (this.#saving = null));
    await this.#saving;
    return !this.isDirty;
  }

  /** Take in what was saved elsewhere, if there is nothing here to lose. */
  async catchUp() {
    if (this.isDirty) return this.flush();
    const known = this.revision;
    const theirs = await request(this.url, { quiet: true }).catch(() => null);
    if (!theirs || theirs.revision === known || this.revision !== known || this.isDirty || this.#isClosed) return;
    this.#adopt(theirs);
    this.editor.replace(this.saved, { undoable: false });
  }

  /** End a conflict. The text that lost stays one Undo away. */
  settle(text) {
    const mine = this.text;
    this.#adopt(this.theirs);
    this.theirs = null;
    this.status = "saving";
    if (text === mine) this.editor.replace(this.saved);
    this.editor.replace(text);
    return this.flush();
  }

  async close() {
    this.#isClosed = true;
    return this.flush();
  }

  async #saveAll() {
    this.#dirtySince = null;
    while (this.isDirty && !this.theirs) {
      const isRepeat = this.#unanswered !== null;
      const script = (this.#unanswered ??= this.text);
      this.#keep();
      try {
        const json = { script, revision: this.revision };
        const signal = AbortSignal.timeout(TIMEOUT);
        const { revision, submitted } = await request(this.url, { json, quiet: true, signal });
        this.#adopt({ script, revision });
        this.#unanswered = null;
        this.#retryIn = FIRST_RETRY;
        // A definition also changes edges, parameters and other tasks.
        announce("draft-changed", this.editor.isTyped ? { typedIn: this.taskId, submitted } : {});
      } catch (error) {
        const mayHaveLanded = !error.status || error.status >= 500 || (isRepeat && error.status === 401);
        if (!mayHaveLanded) this.#unanswered = null;
        const isOutdated = error.status === 400 && script !== this.text;
        const isSameText = error.status === 409 && withPlainNewlines(error.data.script) === this.text;
        if (isSameText) this.#adopt(error.data);
        else if (!isOutdated) return this.#fail(error);
      }
    }
    this.#keep();
    if (this.theirs) return;
    this.#setStatus("saved");
    this.#takeLeftover();
  }

  #fail({ status, data, message }) {
    this.message = message;
    if (status === 409) this.theirs = { ...data, script: withPlainNewlines(data.script) };
    this.#keep();
    if (status === 409) return this.#setStatus("conflict");
    this.#setStatus(status === 401 ? "signed-out" : !status || status >= 500 ? "offline" : "refused");
    if (this.status === "refused") return;
    this.#saveIn(this.#retryIn);
    this.#retryIn = Math.min(2 * this.#retryIn, LAST_RETRY);
  }

  #takeLeftover() {
    while (this.#leftovers.length && !this.isDirty && !this.#isClosed) {
      const entry = this.#leftovers.pop()();
      if (!entry || entry.script === this.saved) continue;
      // Its own revision, so that whatever was saved since then is a conflict.
      if (entry.unanswered !== this.saved) this.revision = entry.revision;
      this.editor.replace(entry.script);
      this.edited(entry.script);
    }
  }

  #adopt({ script, revision }) {
    this.saved = withPlainNewlines(script);
    this.revision = revision;
  }

  #keep() {
    const entry = { script: this.text, revision: this.revision, unanswered: this.#unanswered };
    if (this.isDirty) this.isKept = keepUnsaved(this.taskId, entry);
    else dropUnsaved(this.taskId);
  }

  #saveIn(milliseconds) {
    clearTimeout(this.#timer);
    if (!this.#isClosed) this.#timer = setTimeout(() => this.flush(), milliseconds);
  }

  #setStatus(status) {
    this.status = status;
    if (!this.#isClosed) this.editor.showStatus();
  }
}
