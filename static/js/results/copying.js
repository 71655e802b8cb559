const FORMULA = /^\s*[=+\-@]/;
const EXACT_DIGITS = 15;
// Excel reads the style, and LibreOffice sdnum.
const AS_TEXT = ` style="mso-number-format:'\\@';white-space:pre-wrap" sdnum="1033;0;@"`;

const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const isNumber = (value, kind) => typeof value === "number" || (kind === "number" && Number.isFinite(Number(value)));

function plainCell(value, kind) {
  const text = String(value ?? "");
  const safe = !isNumber(value, kind) && FORMULA.test(text) ? `'${text}` : text;
  return /[\t\r\n]|^"/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function markedCell(value, kind) {
  if (value === null) return "<td></td>";
  const text = String(value);
  const fits = typeof value === "number" && !Number.isInteger(value);
  if (isNumber(value, kind) && (fits || text.replace(/\D/g, "").length <= EXACT_DIGITS)) return `<td>${text}</td>`;
  const forSheets = escaped(JSON.stringify({ 1: 2, 2: text }));
  const lines = escaped(text).replace(/\r?\n/g, '<br style="mso-data-placement:same-cell">');
  return `<td${AS_TEXT} data-sheets-value="${forSheets}">${lines}</td>`;
}

/** Unlike navigator.clipboard, this also works on a site that is served without TLS. */
export function copy(formats) {
  const fill = (event) => {
    event.preventDefault();
    for (const [type, text] of Object.entries(formats)) event.clipboardData.setData(type, text);
  };
  document.addEventListener("copy", fill, true);
  document.execCommand("copy");
  document.removeEventListener("copy", fill, true);
}

/** As tab-separated text, and as a table that tells a spreadsheet which cells are text. */
export function copyCells(rows, columns, withNames) {
  const lines = (write) => [
    ...(withNames ? [columns.map(({ name }) => write(name, "text"))] : []),
    ...rows.map((row) => columns.map(({ index, kind }) => write(row[index], kind))),
  ];
  const markup = lines(markedCell).map((cells) => `<tr>${cells.join("")}</tr>`);
  copy({
    "text/plain": lines(plainCell).map((cells) => cells.join("\t")).join("\n"),
    "text/html": `<meta charset="utf-8"><google-sheets-html-origin><table>${markup.join("")}</table>`,
  });
}
