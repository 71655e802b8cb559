import { nameUpload } from "./dialog.js";
import "./first-rows.js";

document.addEventListener("table-uploaded", ({ detail }) => nameUpload(document.querySelector("[data-edit]").dataset.edit, detail));
