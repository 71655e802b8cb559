// The dialog of a dataset: it suggests its source's tables, and follows an upload.
import { element, on } from "../dom.js";
import { openModal } from "../overlays.js";
import { request } from "../request.js";

/** As a definition names a table. */
export const writtenName = (parts) => parts.map((part) => (/[."`]|^\s|\s$/.test(part) ? `"${part.replaceAll('"', '""')}"` : part)).join(".");

export function nameUpload(address, { source, schema, table }) {
  const url = new URL(address, location.href);
  for (const [name, value] of Object.entries({ source, schema, table })) url.searchParams.set(name, value ?? "");
  // After the upload's own dialog has closed and been emptied.
  setTimeout(() => openModal(url.pathname + url.search));
}

on("focusin", ".dataset-form [name=table]", async ({ list, form }) => {
  const id = JSON.parse(list.dataset.sources)[form.elements.source.value];
  const { tables = [], defaultSchema } = await request(`${list.dataset.url}${id}/`, { quiet: true }).catch(() => ({}));
  const names = tables.map(([schema, name]) => writtenName(!schema || schema === defaultSchema ? [name] : [schema, name]));
  list.replaceChildren(...names.map((value) => element("option", { value })));
});
