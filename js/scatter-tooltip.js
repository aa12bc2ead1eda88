// A row's tooltip, whose lines come from the kernel.

const TOOLTIP_TIMEOUT_MILLISECONDS = 1000;

function appendElement(tag, className, parent, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function prependSwatch(parent, colour) {
  parent.prepend(appendElement("span", "tw-swatch", parent));
  parent.firstChild.style.background = colour;
}

class Tooltip {
  // `getAnchor(row)` gives the position of the row's marker in `parent`.
  constructor(model, parent, getAnchor) {
    Object.assign(this, { model, parent, getAnchor, row: null });
    this.element = appendElement("div", "tw-tooltip", parent);
    this.element.hidden = true;
    model.on("msg:custom", (message) => this.showLines(message));
  }

  setRow(row) {
    if (row === this.row) return;
    this.row = row;
    if (row === null) this.element.hidden = true;
    else this.requestLines();
  }

  // At most one request is in flight, so that mouse movement builds no backlog in the kernel.
  requestLines() {
    if (this.row === null || performance.now() - this.requestTime < TOOLTIP_TIMEOUT_MILLISECONDS) return;
    this.requestTime = performance.now();
    this.model.send({ type: "hover", row: this.row });
  }

  showLines({ row, lines }) {
    this.requestTime = undefined;
    if (row !== this.row) return this.requestLines();
    const { element, parent } = this;
    element.replaceChildren();
    for (const [name, value, colour] of lines) {
      const line = appendElement("div", "", element);
      const label = appendElement("span", "", line, name);
      if (colour) prependSwatch(label, colour);
      if (value) appendElement("span", "", line, value);
    }
    element.hidden = false;
    const [x, y] = this.getAnchor(row);
    const { offsetWidth: width, offsetHeight: height } = element;
    const parentLeft = parent.getBoundingClientRect().left;
    const left = x + 14 + width > parent.clientWidth ? x - 14 - width : x + 14;
    element.style.left = `${Math.max(Math.min(0, 80 - parentLeft), left)}px`;
    element.style.top = `${Math.min(y - 10, parent.clientHeight - height)}px`;
  }
}
