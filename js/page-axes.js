// SVG axes for the standalone page, which has no bqplot.

function appendSvg(tag, parent, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Maps the axis coordinates `limits` to the pixels [start, end].
function makePixelScale(limits, [start, end], isVertical, transform) {
  const toPixel = (y) => start + ((end - start) * (y - limits[0])) / (limits[1] - limits[0]);
  const ticks = computeAxisTicks(limits, Math.abs(end - start), isVertical, transform);
  return { start, end, toPixel, ticks: ticks.map(([y, label]) => [toPixel(y), label]) };
}

function appendAxisLabel(parent, text, maxLength, transform) {
  const label = appendSvg("text", parent, { class: "tw-axis-label", "text-anchor": "middle", transform }, text);
  if (label.getComputedTextLength() <= maxLength) return;
  label.setAttribute("textLength", maxLength);
  label.setAttribute("lengthAdjust", "spacingAndGlyphs");
}

function drawXAxis(parent, scale, y, label) {
  const d = `M${scale.start},${y}H${scale.end}${scale.ticks.map(([x]) => `M${x},${y}v5`).join("")}`;
  appendSvg("path", parent, { class: "tw-axis-line", d });
  for (const [x, text] of scale.ticks) appendSvg("text", parent, { x, y: y + 17, "text-anchor": "middle" }, text);
  appendAxisLabel(parent, label, scale.end - scale.start, `translate(${(scale.start + scale.end) / 2},${y + 36})`);
}

function drawYAxis(parent, scale, x, label) {
  const d = `M${x},${scale.start}V${scale.end}${scale.ticks.map(([y]) => `M${x},${y}h-5`).join("")}`;
  appendSvg("path", parent, { class: "tw-axis-line", d });
  for (const [y, text] of scale.ticks) appendSvg("text", parent, { x: x - 8, y: y + 4, "text-anchor": "end" }, text);
  appendAxisLabel(parent, label, scale.start - scale.end + 30, `translate(13,${(scale.start + scale.end) / 2})rotate(-90)`);
}
