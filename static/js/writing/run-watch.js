// Tells the catalog when a run that may have changed its tables is over.
import { Poller } from "../history/poller.js";
import { announce } from "../ide/context.js";

const PAUSE = 3_000;
const GOING = /^<run-output[^>]* state="(?:waiting|queued|running)"/;

// It asks for itself, because the run's pane may be closed or replaced before the end.
document.addEventListener("run-started", ({ detail: { url, keepsTables } }) => {
  if (keepsTables) return;
  const poller = new Poller(async (get) => (GOING.test((await get(url)).trimStart()) ? PAUSE : announce("catalog-changed")));
  poller.start(150);
});
