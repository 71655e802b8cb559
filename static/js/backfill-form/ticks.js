// Thousands of ticks travel as one hidden field each, which also remembers those on other pages of a list.
const wordsOf = (field) => new Set(field.value.split(" ").filter(Boolean));

/** `data-in` names the field that lists ticked boxes, and `data-out` the one that lists unticked boxes. */
export function record(form, boxes) {
  const lists = new Map();
  for (const box of boxes) {
    const field = form.elements[box.dataset.in ?? box.dataset.out];
    if (!lists.has(field)) lists.set(field, wordsOf(field));
    const isListed = box.checked === ("in" in box.dataset);
    lists.get(field)[isListed ? "add" : "delete"](box.value);
  }
  for (const [field, words] of lists) field.value = [...words].join(" ");
}

/** A box with `data-all` stands for the other boxes of its group. */
export const boxesUnder = (all) => [...all.closest("[data-ticks]").querySelectorAll(":is([data-in], [data-out]):enabled")];

export function showGroups(root) {
  for (const all of root.querySelectorAll("[data-all]")) {
    const boxes = boxesUnder(all);
    const ticked = boxes.filter((box) => box.checked).length;
    all.checked = ticked > 0;
    all.indeterminate = ticked > 0 && ticked < boxes.length;
  }
}
