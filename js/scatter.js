// A canvas over the plot area of a bqplot figure. The figure's scales hold the viewport, so pan and
// zoom update its axes without a round trip to the kernel.

const SYNC_MILLISECONDS = 120;
const AXIS_LAYOUT_MILLISECONDS = 60;
const KEYBOARD_HELP = "Arrows pan, + and − zoom, 0 resets, B shows the bulk, Enter picks the middle row, S selects all in view.";

class Plot {
  constructor(model, el) {
    Object.assign(this, { model, el, scales: [], mode: "bulk", isProjectionStale: true });
    const bar = appendElement("div", "tw-plot-bar", el);
    this.caption = appendElement("div", "tw-caption", bar);
    this.toolbar = appendElement("div", "tw-tools", bar);
    this.canvas = appendElement("canvas", "", el);
    this.canvas.tabIndex = 0;
    this.canvas.role = "application";
    this.canvas.dataset.lmSuppressShortcuts = "true";
    this.legend = appendElement("div", "tw-colour-legend", el);
    this.tooltip = new Tooltip(model, el, (row) => {
      const [x, y] = this.painter.getMarkerPosition(row);
      return [this.area.left + x, this.area.top + y];
    });
    this.painter = new Painter(this.canvas);
    this.onScaleChange = () => this.schedulePaint(true);
  }

  async connectAxes() {
    const manager = this.model.widget_manager;
    this.axes = await Promise.all(this.model.get("axes").map((id) => manager.get_model(id.slice("IPY_MODEL_".length))));
    this.scales = this.axes.map((axis) => axis.get("scale"));
    for (const scale of this.scales) scale.on("change:min change:max", this.onScaleChange);
    this.receiveViewport();
  }

  disconnectAxes() {
    for (const scale of this.scales) scale.off("change:min change:max", this.onScaleChange);
    clearTimeout(this.syncTimer);
    this.scales = [];
  }

  // Aligns the canvas with the figure's plot area, which bqplot renders asynchronously.
  alignCanvas() {
    const area = this.el.closest(".tw-scatter")?.querySelector(".plotarea_background");
    if (!area) return;
    const { left, top, width, height } = area.getBoundingClientRect();
    const containerBounds = this.el.getBoundingClientRect();
    if (!(width > 1 && height > 1)) return;
    const bounds = { left: left - containerBounds.left, top: top - containerBounds.top, width, height };
    if (JSON.stringify(bounds) === JSON.stringify(this.area)) return;
    const previousBox = this.area && this.getViewport();
    const resizeFactors = this.area && [width / this.area.width, height / this.area.height];
    this.area = bounds;
    this.setHoveredRow(null);
    for (const name in bounds) this.el.style.setProperty(`--tw-${name}`, `${bounds[name]}px`);
    if (!previousBox) this.receiveViewport();
    else if (this.mode !== "user") this.resetViewport(this.mode);
    else this.setViewport(this.hasEqualScales() ? this.scaleBox(previousBox, ...resizeFactors) : previousBox);
  }

  // The viewport [left, right, bottom, top] in canvas coordinates.
  getViewport() {
    const { offsets, slopes } = this.model.get("framing");
    if (!offsets || !this.scales.length) return null;
    return this.scales.flatMap((scale, axis) => ["min", "max"].map((end) => (scale.get(end) - offsets[axis]) / slopes[axis]));
  }

  setViewport(box) {
    const { model } = this;
    const { id, offsets, slopes, transforms } = model.get("framing");
    const ends = box.map((u, i) => offsets[i >> 1] + slopes[i >> 1] * u);
    if (!ends.every(Number.isFinite) || ends[0] >= ends[1] || ends[2] >= ends[3]) return;
    this.scales.forEach((scale, axis) => {
      const [min, max] = ends.slice(2 * axis);
      const ticks = computeAxisTicks([min, max], axis ? this.area.height : this.area.width, axis === 1, transforms[axis]);
      this.axes[axis].set({ tick_labels: Object.fromEntries(ticks), tick_values: ticks.map(([coordinate]) => coordinate) });
      scale.set({ min, max });
    });
    clearTimeout(this.syncTimer);
    this.syncTimer = setTimeout(() => {
      for (const scale of this.scales) scale.save_changes();
      model.set("viewport", { framingId: id, mode: this.mode, box, isFromFrontend: true });
      model.save_changes();
    }, SYNC_MILLISECONDS);
    this.schedulePaint(true);
  }

  // Applies the mode and the box that the kernel has set, or that it holds when the page loads.
  receiveViewport() {
    const viewport = this.model.get("viewport");
    if (!this.area || !this.getViewport()) return;
    const isCurrent = viewport && viewport.framingId === this.model.get("framing").id;
    this.mode = isCurrent ? viewport.mode : "bulk";
    if (this.mode === "user") this.setViewport(viewport.box);
    else this.resetViewport(this.mode);
  }

  getDefaultBox() {
    return this.model.get("frame").defaultBox ?? this.model.get("framing").box;
  }

  // The default box, extended to contain every row.
  getFullBox() {
    const { fullBox } = this.model.get("framing");
    return this.getDefaultBox().map((end, i) => (i % 2 ? Math.max : Math.min)(end, fullBox[i]));
  }

  // Whether the default box excludes any row.
  hasOffScreenRows() {
    const { rowBox } = this.model.get("framing");
    return this.getDefaultBox().some((end, i) => (i % 2 ? rowBox[i] > end : rowBox[i] < end));
  }

  hasEqualScales() {
    return this.model.get("frame").hasEqualScales ?? this.model.get("framing").hasEqualScales;
  }

  scaleBox([left, right, bottom, top], xFactor, yFactor, [x, y] = [(left + right) / 2, (bottom + top) / 2]) {
    return [x + (left - x) * xFactor, x + (right - x) * xFactor, y + (bottom - y) * yFactor, y + (top - y) * yFactor];
  }

  // `mode` is "bulk" for the default box, or "all" to include the rows outside it.
  resetViewport(mode = "all") {
    if (!this.area || !this.getViewport()) return;
    this.mode = mode === "all" && this.hasOffScreenRows() ? "all" : "bulk";
    let box = this.mode === "all" ? this.getFullBox() : this.getDefaultBox();
    if (this.hasEqualScales()) {
      const aspectFactor = (this.area.width / (box[1] - box[0])) * ((box[3] - box[2]) / this.area.height);
      box = this.scaleBox(box, Math.max(1, aspectFactor), Math.max(1, 1 / aspectFactor));
    }
    this.setViewport(box);
  }

  pan(dx, dy) {
    const [left, right, bottom, top] = this.getViewport();
    const x = (dx / this.area.width) * (left - right);
    const y = (dy / this.area.height) * (top - bottom);
    this.mode = "user";
    this.setViewport([left + x, right + x, bottom + y, top + y]);
  }

  zoom(factor, anchor) {
    this.mode = "user";
    this.setHoveredRow(null);
    this.setViewport(this.scaleBox(this.getViewport(), factor, factor, anchor && this.painter.fromScreen(...anchor)));
  }

  // A frame holds every row's colour code, or only those that changed since the previous frame.
  receiveFrame() {
    const frame = this.model.get("frame");
    if (frame.codes) {
      this.codes = toTypedArray(Uint8Array, frame.codes).slice();
    } else if (this.codes) {
      const changes = toTypedArray(Uint8Array, frame.changes);
      toTypedArray(Int32Array, frame.rows).forEach((row, j) => (this.codes[row] = changes[j]));
    }
    this.schedulePaint();
  }

  // Of the frames that arrive before the next screen refresh, only the last is painted.
  schedulePaint(isProjectionStale = false) {
    this.isProjectionStale ||= isProjectionStale;
    this.pendingPaint ??= requestAnimationFrame(() => {
      this.pendingPaint = null;
      this.paint();
    });
  }

  paint() {
    const { model, painter } = this;
    const frame = model.get("frame");
    // A detached canvas has no computed style, from which the painter reads the theme.
    if (!this.canvas.isConnected || !this.codes || !this.area || !this.getViewport()) return;
    const framing = model.get("framing");
    const defaultBoxKey = `${this.getFullBox()} ${this.getDefaultBox()} ${this.hasEqualScales()}`;
    if (defaultBoxKey !== this.defaultBoxKey) {
      this.defaultBoxKey = defaultBoxKey;
      this.bulkButton.hidden = !this.hasOffScreenRows();
      if (this.mode !== "user") this.resetViewport(this.mode);
    }
    if (this.isProjectionStale) {
      painter.projectPoints(toTypedArray(Float32Array, model.get("points")), this.getViewport(), this.area.width, this.area.height);
      this.isProjectionStale = false;
    }
    painter.paint(this.codes, frame, { ...model.get("marks"), incomplete: model.get("incomplete") });
    if (framing.origin) painter.drawColumnArrows(framing.origin, framing.columnArrows);
    if (this.lasso) painter.drawLasso(this.lasso);
    this.updateCaption(frame);
    if (frame.id !== this.paintedFrameId) {
      this.paintedFrameId = frame.id;
      if (frame.needsAck) model.send({ type: "ack", id: frame.id });
      this.canvas.dispatchEvent(new CustomEvent("tw-painted", { bubbles: true, detail: frame }));
    }
  }

  updateCaption({ title, legend, map, trimmedCount = 0 }) {
    this.canvas.ariaLabel = `${this.model.get("framing").label}, ${trimmedCount} rows trimmed. ${KEYBOARD_HELP}`;
    const formatRows = (count, description) => count && `${count.toLocaleString("en")} ${count > 1 ? "rows" : "row"} ${description}`;
    const selected = toTypedArray(Int32Array, this.model.get("marks").selected).length;
    const parts = [formatRows(selected, "selected"), formatRows(this.painter.offScreenCount, "off screen")];
    const text = parts.filter(Boolean).join(" · ");
    const description = JSON.stringify([text, title, legend, map?.legend]);
    if (description === this.description) return;
    this.description = description;
    this.caption.textContent = this.caption.title = text;
    this.legend.replaceChildren();
    for (const key of [{ title, legend }, map]) {
      if (!key?.title) continue;
      appendElement("b", "", this.legend, key.title);
      for (const [colour, label] of key.legend) prependSwatch(appendElement("span", key === map ? "tw-map-key" : "", this.legend, label), colour);
    }
  }

  showTools() {
    const { model } = this;
    this.toolbar.replaceChildren();
    const addButton = (label, title, onclick) =>
      Object.assign(appendElement("button", "", this.toolbar, label), { title, onclick });
    for (const [name, label] of model.get("tools")) {
      const selectTool = () => {
        model.set("tool", name);
        model.save_changes();
      };
      addButton(label, name === "lasso" ? "Draw around rows to select them; Shift adds" : label, selectTool).dataset.tool = name;
    }
    addButton("+", "Zoom in", () => this.zoom(0.7));
    addButton("−", "Zoom out", () => this.zoom(1 / 0.7));
    const isBulkHidden = this.bulkButton?.hidden ?? true;
    this.bulkButton = addButton("Bulk", "Leave out the far rows", () => this.resetViewport("bulk"));
    this.bulkButton.hidden = isBulkHidden;
    addButton("Reset", "Show every row", () => this.resetViewport());
    this.showTool();
  }

  showTool() {
    const tool = (this.canvas.dataset.tool = this.model.get("tool"));
    for (const button of this.toolbar.querySelectorAll("[data-tool]")) {
      button.ariaPressed = button.dataset.tool === tool;
    }
  }

  setHoveredRow(row) {
    this.tooltip.setRow(row);
  }
}

function render({ model, el }) {
  const plot = (el.plot = new Plot(model, el));
  const abortController = new AbortController();
  listenForInput(plot, model, abortController.signal);
  model.on("change:frame", () => {
    plot.receiveFrame();
    if (model.get("frame").settled) plot.tooltip.requestLines();
  });
  model.on("change:marks", () => plot.schedulePaint());
  model.on("change:points", () => {
    plot.setHoveredRow(null);
    plot.schedulePaint(true);
  });
  model.on("change:framing", () => {
    if (model.get("framing").id !== plot.framingId) plot.receiveViewport();
    plot.framingId = model.get("framing").id;
  });
  model.on("change:viewport", () => model.get("viewport").isFromFrontend || plot.receiveViewport());
  model.on("change:tools", () => plot.showTools());
  model.on("change:tool", () => plot.showTool());
  plot.framingId = model.get("framing").id;
  plot.receiveFrame();
  plot.showTools();
  plot.connectAxes();

  let axisTimer;
  const figureObserver = new MutationObserver((records) => {
    if (records.some(({ attributeName }) => attributeName === "width" || attributeName === "height")) plot.alignCanvas();
    if (!records.some(({ target }) => target instanceof SVGElement)) return;
    clearTimeout(axisTimer);
    axisTimer = setTimeout(() => fitAxisLabels(el.closest(".tw-scatter")), AXIS_LAYOUT_MILLISECONDS);
  });
  const resizeObserver = new ResizeObserver(() => {
    const svg = el.closest(".tw-scatter");
    if (svg) figureObserver.observe(svg, { subtree: true, childList: true, attributeFilter: ["width", "height", "transform"] });
    plot.alignCanvas();
  });
  resizeObserver.observe(el);
  const themeObserver = new MutationObserver(() => setTimeout(() => plot.schedulePaint(), 300));
  themeObserver.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  return () => {
    for (const observer of [figureObserver, resizeObserver, themeObserver]) observer.disconnect();
    abortController.abort();
    plot.disconnectAxes();
  };
}

export default defineWidget({ render });
