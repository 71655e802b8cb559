// Tells the IDE, in whichever window it is open, that a draft was restored.
const channel = new BroadcastChannel("dateloom.restored");

document.addEventListener("draft-restored", () => channel.postMessage(null));
channel.addEventListener("message", () => {
  document.body.dispatchEvent(new CustomEvent("draft-changed", { bubbles: true }));
  // The IDE reads its open script again whenever the window regains the focus.
  dispatchEvent(new Event("focus"));
});
