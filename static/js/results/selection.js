/** A rectangle of cells, from an anchor to the active cell. Row -1 is the heading. */
export class Selection {
  constructor() {
    this.moveTo(0, 0);
  }

  moveTo(row, column, extend = false) {
    if (!extend) this.anchor = { row, column };
    Object.assign(this, { row, column });
    [this.top, this.bottom] = [Math.min(row, this.anchor.row), Math.max(row, this.anchor.row)];
    [this.first, this.last] = [Math.min(column, this.anchor.column), Math.max(column, this.anchor.column)];
  }

  /** Where a key leads, perhaps past the edge; nothing for other keys. */
  destination({ key, ctrlKey, metaKey }, pageRows) {
    const { row, column } = this;
    const far = ctrlKey || metaKey;
    const step = far ? Infinity : 1;
    return {
      ArrowUp: [far ? 0 : row - 1, column],
      ArrowDown: [row + step, column],
      ArrowLeft: [row, column - step],
      ArrowRight: [row, column + step],
      PageUp: [Math.max(0, row - pageRows), column],
      PageDown: [row + pageRows, column],
      Home: [far ? 0 : row, 0],
      End: [far ? Infinity : row, Infinity],
    }[key];
  }
}
