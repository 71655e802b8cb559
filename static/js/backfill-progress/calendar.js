// The slot calendar: a click opens a day, and a range of days opens the backfill form.
import { on } from "../dom.js";
import { ngettext } from "../i18n.js";
import { showInPanel } from "./side-panel.js";

const DAY = "button.slot-day";
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };
const calendar = document.querySelector(".slot-calendar");
const words = calendar?.querySelector("[data-range-words]");
const hint = [...(words?.childNodes ?? [])];
const days = () => [...calendar.querySelectorAll(DAY)];
// The day with the focus, and the other end of the range, if there is one.
let cursor;
let anchor;
let dragging = false;

function range() {
  if (!anchor || anchor === cursor || !calendar.dataset.formUrl) return [];
  const all = days();
  const ends = [all.indexOf(anchor), all.indexOf(cursor)];
  return all.slice(Math.min(...ends), Math.max(...ends) + 1);
}

function paint() {
  const picked = range();
  for (const day of days()) {
    day.tabIndex = day === cursor ? 0 : -1;
    day.toggleAttribute("data-picked", picked.includes(day));
  }
  const [from, to] = [picked[0], picked.at(-1)].map((day) => day?.dataset.business);
  words.replaceChildren(...(from ? [ngettext("Backfill business dates {from} to {to}: {count} day. Escape cancels.", "Backfill business dates {from} to {to}: {count} days. Escape cancels.", picked.length, { from, to })] : hint));
}

function move(day, { extend }) {
  anchor = extend ? (anchor ?? cursor) : null;
  cursor = day;
  day.focus();
  paint();
}

function openForm() {
  const picked = range();
  const [from, to] = [picked[0], picked.at(-1)].map((day) => day.dataset.business);
  move(cursor, { extend: false });
  location.assign(`${calendar.dataset.formUrl}&${new URLSearchParams({ from, to })}`);
}

if (calendar) {
  on("pointerdown", DAY, (day, event) => {
    if (event.button) return;
    dragging = true;
    move(day, { extend: event.shiftKey });
  });
  on("pointerover", DAY, (day) => dragging && move(day, { extend: true }));
  document.addEventListener("pointerup", () => {
    if (dragging && range().length) openForm();
    dragging = false;
  });
  document.addEventListener("pointercancel", () => (dragging = false));
  on("focusin", DAY, (day) => {
    cursor = day;
    paint();
  });
  on("click", DAY, (day, event) => {
    if (range().length) openForm();
    else if (!event.shiftKey || !event.detail) showInPanel(`${calendar.dataset.dayUrl}&day=${day.dataset.plan}`, { focus: !event.detail });
  });
  on("keydown", DAY, (day, event) => {
    if (event.key === "Escape") {
      dragging = false;
      move(day, { extend: false });
    }
    if (!STEPS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const all = days();
    move(all[all.indexOf(day) + STEPS[event.key]] ?? day, { extend: event.shiftKey });
  });
  document.addEventListener("panel-closed", () => cursor.focus({ preventScroll: true }), true);
  document.addEventListener("live-patched", paint);
  cursor = calendar.querySelector(`${DAY}[aria-current]`) ?? days().at(-1);
  paint();
}
