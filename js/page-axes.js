// SVG axes for the standalone page, which has no bqplot.

const TICK_LABEL_PIXELS = 6.5; // per character

function appendSvg(tag, parent, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function formatTick(value) {
  return String(Number(value.toPrecision(14))).replace("-", "−");
}

// At most about `count` multiples of 1, 2 or 5 times a power of ten.
function computeLinearTicks(low, high, count) {
  const minStep = (high - low) / count;
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(minStep))).find((size) => size >= minStep);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// Maps [low, high] to the pixels [start, end]. With `logOffset`, the scale is logarithmic, and its
// coordinate is the user's value plus that offset.
class AxisScale {
  constructor([low, high], [start, end], logOffset = null) {
    const [transform, invert] = logOffset === null ? [Number, Number] : [Math.log, Math.exp];
    const [origin, slope] = [transform(low), (end - start) / (transform(high) - transform(low))];
    Object.assign(this, { low, high, start, end, isLog: logOffset !== null, offset: logOffset ?? 0 });
    this.toPixel = (value) => start + slope * (transform(value) - origin);
    this.fromPixel = (pixel) => invert(origin + (pixel - start) / slope);
  }

  // [pixel, label] pairs that are at least `spacing` pixels apart, with rounder values first.
  computeTicks(spacing) {
    const [low, high] = [this.low - this.offset, this.high - this.offset];
    let values = computeLinearTicks(low, high, Math.max(2, Math.abs(this.end - this.start) / spacing));
    if (this.isLog && this.high > 4 * this.low && high > 0) {
      const first = Math.floor(Math.log10(Math.max(low, this.offset)));
      const powers = Array.from({ length: Math.log10(high) - first + 1 }, (_, i) => 10 ** (first + i));
      values = [0, ...[1, 2, 5].flatMap((m) => powers.map((power) => m * power))];
    }
    const ticks = [];
    for (const value of values.filter((value) => value >= low && value <= high)) {
      const pixel = this.toPixel(value + this.offset);
      if (ticks.every(([other]) => Math.abs(pixel - other) >= 0.7 * spacing)) ticks.push([pixel, formatTick(value)]);
    }
    return ticks;
  }
}

function getLabelWidth(ticks) {
  return TICK_LABEL_PIXELS * Math.max(0, ...ticks.map(([, label]) => label.length));
}

function appendAxisLabel(parent, text, maxLength, transform) {
  const label = appendSvg("text", parent, { class: "tw-axis-label", "text-anchor": "middle", transform }, text);
  if (label.getComputedTextLength() <= maxLength) return;
  label.setAttribute("textLength", maxLength);
  label.setAttribute("lengthAdjust", "spacingAndGlyphs");
}

function drawXAxis(parent, scale, y, label) {
  const ticks = scale.computeTicks(Math.max(70, 1.6 * getLabelWidth(scale.computeTicks(70))));
  const d = `M${scale.start},${y}H${scale.end}${ticks.map(([x]) => `M${x},${y}v5`).join("")}`;
  appendSvg("path", parent, { class: "tw-axis-line", d });
  for (const [x, text] of ticks) appendSvg("text", parent, { x, y: y + 17, "text-anchor": "middle" }, text);
  appendAxisLabel(parent, label, scale.end - scale.start, `translate(${(scale.start + scale.end) / 2},${y + 36})`);
}

function drawYAxis(parent, scale, x, label, ticks) {
  const d = `M${x},${scale.start}V${scale.end}${ticks.map(([y]) => `M${x},${y}h-5`).join("")}`;
  appendSvg("path", parent, { class: "tw-axis-line", d });
  for (const [y, text] of ticks) appendSvg("text", parent, { x: x - 8, y: y + 4, "text-anchor": "end" }, text);
  appendAxisLabel(parent, label, scale.start - scale.end + 30, `translate(13,${(scale.start + scale.end) / 2})rotate(-90)`);
}
