// The trimming plot: the rows' scores in ascending order, and a vertical line that sets alpha.
// The x coordinate is the square root of a fraction of the rows.

const HIT_RADIUS_PIXELS = 8;
const MIN_BRUSH_PIXELS = 4;
const SEND_THROTTLE_MILLISECONDS = 30; // minimum interval between the messages of a drag
const MAX_ALPHA = 0.95;
const KEY_STEPS = { ArrowLeft: -0.005, ArrowDown: -0.005, ArrowRight: 0.005, ArrowUp: 0.005 };

// Two significant digits, and a multiple of 0.001.
function roundAlpha(alpha) {
  return Number(Math.max(0, Math.min(MAX_ALPHA, alpha)).toFixed(alpha < 0.1 ? 3 : 2));
}

function render({ model, el }) {
  const title = appendElement("div", "tw-trimming-title", el);
  const area = appendElement("div", "tw-trimming-area", el);
  const canvas = appendElement("canvas", "", area);
  const tickLayer = appendElement("div", "tw-ticks", area);
  const brush = appendElement("div", "tw-brush", area);
  const line = appendElement("div", "tw-threshold", area);
  const handle = appendElement("span", "", line);
  const xLabel = appendElement("div", "tw-trimming-label", el);
  Object.assign(line, { tabIndex: 0, role: "slider", ariaLabel: "Trimming threshold, alpha", ariaValueMin: 0, ariaValueMax: MAX_ALPHA });
  line.dataset.lmSuppressShortcuts = "true";
  brush.hidden = true;
  const painter = (el.painter = new Painter(canvas, 0.7));
  const getRows = () => toTypedArray(Int32Array, model.get("frame").rows);
  const tooltip = new Tooltip(model, area, (row) => painter.getMarkerPosition(getRows().indexOf(row)));
  let gesture = null;
  let alpha = 0;
  let tickKey;

  function showAlpha(value) {
    alpha = line.ariaValueNow = value;
    line.style.left = `${100 * Math.sqrt(alpha)}%`;
    line.classList.toggle("tw-flipped", alpha > 0.3);
    handle.textContent = `◂ alpha ${Number(alpha.toPrecision(3))} ▸`;
  }

  function showTicks({ xTicks, yTicks, labels }) {
    const key = JSON.stringify([xTicks, yTicks, labels, painter.width, painter.height]);
    if (key === tickKey) return;
    tickKey = key;
    [xLabel.textContent, title.textContent] = labels;
    tickLayer.replaceChildren();
    for (const [ticks, side, length, spacing] of [[xTicks, "left", painter.width, 26], [yTicks, "bottom", painter.height, 15]]) {
      let lastPosition = -Infinity;
      for (const [position, label] of ticks) {
        if ((position - lastPosition) * length < spacing) continue;
        appendElement("span", `tw-tick-${side}`, tickLayer, label).style[side] = `${100 * position}%`;
        lastPosition = position;
      }
    }
  }

  function paintScores() {
    const frame = model.get("frame");
    area.style.visibility = frame.points ? "" : "hidden";
    if (!frame.points || !area.clientWidth) return;
    painter.projectPoints(toTypedArray(Float32Array, frame.points), [0, 1, 0, 1], area.clientWidth, area.clientHeight);
    painter.paint(toTypedArray(Uint8Array, frame.codes), frame, frame.marks);
    const { context } = painter;
    context.beginPath();
    for (const x of [0, 1]) context.lineTo(...painter.toScreen(x, frame.threshold));
    context.setLineDash([2, 3]);
    painter.strokePath(painter.theme.text, 0.7);
    context.setLineDash([]);
    showTicks(frame);
    if (!gesture?.isThreshold) showAlpha(frame.alpha);
  }

  let pendingPaint;
  function schedulePaint() {
    cancelAnimationFrame(pendingPaint);
    pendingPaint = requestAnimationFrame(paintScores);
  }

  let sendTimer;
  let lastSendTime = 0;
  function setAlpha(value) {
    if (value === alpha) return;
    showAlpha(value);
    clearTimeout(sendTimer);
    sendTimer = setTimeout(() => {
      lastSendTime = performance.now();
      model.send({ type: "alpha", alpha: value });
    }, lastSendTime + SEND_THROTTLE_MILLISECONDS - performance.now());
  }

  function getPosition({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
  const toFraction = (x) => Math.max(0, Math.min(1, x / painter.width)) ** 2;
  const findRow = (position) => getRows()[painter.findRowAt(...position)] ?? null;

  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !painter.codes) return;
    const [x] = getPosition(event);
    const offset = x - Math.sqrt(alpha) * painter.width;
    gesture = { start: x, offset, isThreshold: line.contains(event.target) || Math.abs(offset) <= HIT_RADIUS_PIXELS };
    area.setPointerCapture(event.pointerId);
    tooltip.setRow(null);
  });
  area.addEventListener("pointermove", (event) => {
    const position = getPosition(event);
    if (!gesture) return painter.codes && tooltip.setRow(line.contains(event.target) ? null : findRow(position));
    if (gesture.isThreshold) return setAlpha(roundAlpha(toFraction(position[0] - gesture.offset)));
    const [low, high] = [gesture.start, Math.max(0, Math.min(painter.width, position[0]))].sort((a, b) => a - b);
    brush.hidden = high - low < MIN_BRUSH_PIXELS;
    Object.assign(brush.style, { left: `${low}px`, width: `${high - low}px` });
    gesture.fractions = [toFraction(low), toFraction(high)];
  });
  function endGesture(event) {
    if (gesture && !gesture.isThreshold) {
      const row = findRow(getPosition(event));
      if (!brush.hidden) model.send({ type: "select", fractions: gesture.fractions });
      else if (row === null) model.send({ type: "select", fractions: [1, 0] });
      else model.send({ type: "pick", row });
    }
    gesture = null;
    brush.hidden = true;
  }
  area.addEventListener("pointerup", endGesture);
  area.addEventListener("pointercancel", endGesture);
  area.addEventListener("pointerleave", () => tooltip.setRow(null));
  line.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    event.stopPropagation();
    setAlpha(Number(Math.max(0, Math.min(MAX_ALPHA, alpha + KEY_STEPS[event.key])).toFixed(3)));
  });

  model.on("change:frame", schedulePaint);
  const resizeObserver = new ResizeObserver(schedulePaint);
  resizeObserver.observe(area);
  const themeObserver = new MutationObserver(() => setTimeout(schedulePaint, 300));
  themeObserver.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  return () => [resizeObserver, themeObserver].forEach((observer) => observer.disconnect());
}

export default defineWidget({ render });
