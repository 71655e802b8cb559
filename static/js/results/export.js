import { on } from "../dom.js";
import { gettext } from "../i18n.js";
import { openMenu } from "../overlays.js";
import { request } from "../request.js";
import { toast } from "../toast.js";

/** The server fills the menu, because only it knows whether the full result can be had. */
export async function openExportMenu(menu, button, url) {
  const markup = await request(url).catch(() => null);
  if (!markup || !button.isConnected) return;
  menu.innerHTML = markup;
  openMenu(menu, button);
}

on("submit", ".export-menu form", (_, { submitter }) => {
  if (submitter.matches("[data-full]")) toast(gettext("Running the statement again. The download starts when the first rows are ready."));
});
