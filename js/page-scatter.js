// The standalone page's scatter plot: the explorer's canvas, with local models in place of a kernel.

const MAX_TOOLTIP_CLUSTERS = 5;

// The part of a widget model's interface that the canvas and the tooltip use.
class LocalModel {
  constructor(values = {}) {
    Object.assign(this, { values, listeners: new Map() });
  }

  get(name) {
    return this.values[name];
  }

  set(name, value) {
    const changes = typeof name === "string" ? { [name]: value } : name;
    Object.assign(this.values, changes);
    for (const key in changes) this.trigger(`change:${key}`);
  }

  on(events, listener) {
    for (const event of events.split(" ")) this.listeners.set(event, new Set(this.listeners.get(event)).add(listener));
  }

  off(events, listener) {
    for (const event of events.split(" ")) this.listeners.get(event)?.delete(listener);
  }

  trigger(event, ...details) {
    for (const listener of this.listeners.get(event) ?? []) listener(...details);
  }

  send(message) {
    this.trigger(`send:${message.type}`, message);
  }

  save_changes() {}
}

// Tooltip lines for the posteriors of the clusters of `fit`, largest first.
function listPosteriors(fit, posteriors) {
  const lines = fit.clusters
    .map(([, colour, name], j) => [`Posterior of ${name}`, posteriors[j].toFixed(2), colour])
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_TOOLTIP_CLUSTERS);
  return fit.posteriorNote ? [...lines, [fit.posteriorNote, ""]] : lines;
}

// Returns a function that shows a fit.
function createScatter(container, { framing, labels, points, incomplete, rowPositions, cells }, initialFit) {
  const svg = appendSvg("svg", container);
  const [area, axisGroup] = [appendSvg("rect", svg, { class: "plotarea_background" }), appendSvg("g", svg)];
  const scales = labels.map(() => new LocalModel({ min: 0, max: 1 }));
  const ids = scales.map((_, axis) => `IPY_MODEL_${axis}`);
  const model = new LocalModel({ framing, points, incomplete, frame: initialFit, axes: ids, marks: {}, tools: [], tool: "pan" });
  model.widget_manager = { get_model: (axis) => new LocalModel({ scale: scales[axis] }) };

  model.on("send:hover", ({ row }) => {
    const fit = model.get("frame");
    const label = fit.labels.getInt8(row);
    const posteriors = fit.clusters.map((_, j) => fit.posteriors.getUint8(row * fit.clusters.length + j) / 100);
    const lines = [
      [`Row ${rowPositions[row]}`, label < 0 ? "trimmed" : fit.clusters.find(([cluster]) => cluster === label)[2]],
      ...cells.map(([name, values]) => [name, values[row] || "missing"]),
      ...listPosteriors(fit, posteriors),
    ];
    model.trigger("msg:custom", { row, lines });
  });
  // A touch screen has no hover, so a tap shows the tooltip.
  model.on("send:pick", ({ row }) => setTimeout(() => element.plot.setHoveredRow(row)));

  let left = 56;
  function drawAxes() {
    const [right, top, bottom] = [container.clientWidth - 16, 30, container.clientHeight - 42];
    const [xLimits, yLimits] = scales.map((scale) => [scale.get("min"), scale.get("max")]);
    const yScale = makePixelScale(yLimits, [bottom, top], true, framing.transforms[1]);
    left = Math.max(left, getLabelWidth(yScale.ticks) + 30); // never shrinks, as that would change the ticks
    for (const [name, value] of Object.entries({ x: left, y: top, width: right - left, height: bottom - top })) {
      area.setAttribute(name, Math.max(0, value));
    }
    axisGroup.replaceChildren();
    drawXAxis(axisGroup, makePixelScale(xLimits, [left, right], false, framing.transforms[0]), bottom, labels[0]);
    drawYAxis(axisGroup, yScale, left, labels[1]);
  }
  scales[1].on("change:max", drawAxes); // the last of the four limits that a viewport sets
  new ResizeObserver(drawAxes).observe(container);
  drawAxes();

  const element = appendElement("div", "tw-canvas", container);
  render({ model, el: element });
  return (fit) => model.set("frame", fit);
}
