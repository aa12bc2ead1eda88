// The standalone page's histogram: the explorer's marks, drawn as SVG paths.

const POSTERIOR_CHART_PIXELS = 84;
const LINE_WIDTHS = { rug: 1.2, components: 2, posteriors: 2 };

// A mark's x values, and the y values of each of its lines.
function decodeMark(mark) {
  const [x, y] = [toTypedArray(Float64Array, mark.x), toTypedArray(Float32Array, mark.y)];
  const lines = Array.from({ length: x.length && y.length / x.length }, (_, i) => y.subarray(i * x.length, (i + 1) * x.length));
  return { x, lines };
}

// NaN leaves a gap in the line.
function formatPath(x, y, xScale, yScale) {
  let path = "";
  for (let i = 0; i < x.length; i++) {
    if (Number.isNaN(y[i])) continue;
    path += `${i && !Number.isNaN(y[i - 1]) ? "L" : "M"}${xScale.toPixel(x[i]).toFixed(1)},${yScale.toPixel(y[i]).toFixed(1)}`;
  }
  return path;
}

function drawMark(parent, name, mark, xScale, yScale) {
  const { x, lines } = decodeMark(mark);
  if (name === "centres") {
    x.forEach((value, j) => {
      const d = `M${xScale.toPixel(value)},${yScale.toPixel(0) - 7}l6,7l-6,7l-6,-7z`;
      Object.assign(appendSvg("path", parent, { d }).style, { fill: mark.colors[j], stroke: "var(--tw-text)" });
    });
    return;
  }
  lines.forEach((y, j) => {
    const style =
      name in LINE_WIDTHS
        ? { fill: "none", stroke: mark.colors[j], strokeWidth: LINE_WIDTHS[name], opacity: mark.opacities?.[j] ?? 1 }
        : { fill: mark.fill_colors?.[j] ?? "gray", opacity: mark.fill_opacities?.[j] ?? 0.16 };
    Object.assign(appendSvg("path", parent, { class: `tw-${name}`, d: formatPath(x, y, xScale, yScale) }).style, style);
  });
}

// Returns a function that shows a fit.
function createHistogram(container, { label, transform, xLimits, yLimits }, fit) {
  const svg = appendSvg("svg", container, { role: "img", "aria-label": `Histogram of ${label}` });
  const model = new LocalModel();
  let xScale, pointer;
  const tooltip = new Tooltip(model, container, () => pointer);

  function drawHistogram() {
    const [right, top, bottom] = [container.clientWidth - 16, 8, container.clientHeight - 42];
    const middle = bottom - POSTERIOR_CHART_PIXELS;
    const countScale = makePixelScale(yLimits, [middle - 10, top], true);
    const posteriorScale = makePixelScale([-0.03, 1.03], [bottom, middle], true);
    countScale.ticks = countScale.ticks.filter(([, text]) => !text.startsWith("−"));
    const left = Math.max(56, getLabelWidth(countScale.ticks) + 30);
    xScale = makePixelScale(xLimits, [left, right], false, transform);
    svg.replaceChildren();
    const viewBox = [left, top, right - left, bottom - top];
    const clipped = appendSvg("svg", svg, { x: left, y: top, width: viewBox[2], height: viewBox[3], viewBox: viewBox.join(" ") });
    for (const [name, mark] of Object.entries(fit.marks)) {
      drawMark(clipped, name, mark, xScale, name === "posteriors" ? posteriorScale : countScale);
    }
    drawYAxis(svg, countScale, left, "Rows per bin");
    drawYAxis(svg, posteriorScale, left, "Posterior");
    drawXAxis(svg, xScale, bottom, label);
    tooltip.requestLines();
    container.dispatchEvent(new CustomEvent("tw-painted", { bubbles: true, detail: fit }));
  }

  // The tooltip's "row" is the pointer's pixel column, and it shows the nearest computed point.
  model.on("send:hover", ({ row }) => {
    const { x, lines } = decodeMark(fit.marks.posteriors);
    const distances = Array.from(x, (value, i) => (Number.isNaN(lines[0][i]) ? Infinity : Math.abs(xScale.toPixel(value) - row)));
    const nearestIndex = distances.indexOf(Math.min(...distances));
    const { toValue } = makeTransform(transform);
    const extraDigits = Math.max(0, Math.floor(Math.log10(Math.abs(toValue(x[nearestIndex])) / (toValue(xLimits[1]) - toValue(xLimits[0])))));
    const value = formatTick(Number(toValue(x[nearestIndex]).toPrecision(Math.min(14, 4 + extraDigits))));
    const level = transform.levels?.find(([y]) => Math.abs(y - x[nearestIndex]) <= transform.bandRadius);
    model.trigger("msg:custom", { row, lines: [[label, level?.[1] ?? value], ...listPosteriors(fit, lines.map((y) => y[nearestIndex]))] });
  });
  container.onpointermove = container.onpointerdown = ({ clientX, clientY }) => {
    const bounds = container.getBoundingClientRect();
    pointer = [clientX - bounds.left, clientY - bounds.top];
    tooltip.setRow(pointer[0] >= xScale.start && pointer[0] <= xScale.end ? pointer[0] : null);
  };
  container.onpointerleave = ({ pointerType }) => pointerType === "touch" || tooltip.setRow(null);
  new ResizeObserver(drawHistogram).observe(container);
  return (nextFit) => {
    fit = nextFit;
    drawHistogram();
  };
}
