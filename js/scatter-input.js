// The scatter's mouse, touch and keyboard: pan, zoom, hover, pick, lasso and custom tools.

const DRAG_THRESHOLD_PIXELS = 4;
const DRAG_THROTTLE_MILLISECONDS = 30; // minimum interval between the drag messages of a custom tool
const DRAG_TARGETS = '.tw-view .noUi-target, .tw-trimming-area, .tw-canvas canvas:not([data-tool="pan"], [data-tool="lasso"])';

function listenForInput(plot, model, signal) {
  const { canvas, painter } = plot;
  const addListener = (type, handler, options) => canvas.addEventListener(type, handler, { signal, ...options });
  const getPosition = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  let gesture = null;

  function sendPointerEvent(phase, position) {
    gesture.lastSendTime = performance.now();
    const { tool, row } = gesture;
    model.send({ type: "tool", tool, phase, row, point: painter.fromScreen(...position) });
  }

  addListener("pointerdown", (event) => {
    if (event.button !== 0 || !painter.codes) return;
    const position = getPosition(event);
    canvas.setPointerCapture(event.pointerId);
    gesture = { tool: model.get("tool"), start: position, last: position, row: painter.findRowAt(...position) };
    plot.setHoveredRow(null);
    if (gesture.tool === "lasso") plot.lasso = [position];
    else if (gesture.tool !== "pan") sendPointerEvent("down", position);
  });

  addListener("pointermove", (event) => {
    const position = getPosition(event);
    if (!gesture) return painter.codes && plot.setHoveredRow(painter.findRowAt(...position));
    const { start, last } = gesture;
    gesture.hasMoved ||= Math.hypot(position[0] - start[0], position[1] - start[1]) > DRAG_THRESHOLD_PIXELS;
    if (!gesture.hasMoved) return;
    gesture.last = position;
    if (gesture.tool === "pan") {
      plot.pan(position[0] - last[0], position[1] - last[1]);
    } else if (gesture.tool === "lasso") {
      plot.lasso.push(position);
      plot.schedulePaint();
    } else {
      clearTimeout(gesture.timer);
      const delay = gesture.lastSendTime + DRAG_THROTTLE_MILLISECONDS - performance.now();
      gesture.timer = setTimeout(() => sendPointerEvent("drag", position), delay);
    }
  });

  function endGesture(event) {
    if (!gesture) return;
    const { tool, hasMoved, row } = gesture;
    clearTimeout(gesture.timer);
    if (tool !== "pan" && tool !== "lasso") {
      sendPointerEvent("up", gesture.last);
    } else if (tool === "lasso" && (hasMoved || row === null)) {
      const polygon = plot.lasso.flatMap((point) => painter.fromScreen(...point));
      model.send({ type: "lasso", polygon, add: event.shiftKey });
    } else if (!hasMoved) {
      model.send({ type: "pick", row });
    }
    gesture = plot.lasso = null;
    plot.schedulePaint();
  }
  addListener("pointerup", endGesture);
  addListener("pointercancel", endGesture);
  addListener("pointerleave", () => plot.setHoveredRow(null));
  addListener("blur", () => plot.setHoveredRow(null));
  addListener("dblclick", () => model.get("tool") === "pan" && plot.resetViewport());

  // The kernel freezes the plane while a slider, the trimming threshold or a row is being dragged.
  let isPointerDown = false;
  function sendPointerState(isDown) {
    if (isDown !== isPointerDown) model.send({ type: "pointer", isDown });
    isPointerDown = isDown;
  }
  const options = { signal, capture: true };
  window.addEventListener("pointerdown", ({ target }) => sendPointerState(Boolean(target.closest?.(DRAG_TARGETS))), options);
  for (const type of ["pointerup", "pointercancel", "pagehide"]) window.addEventListener(type, () => sendPointerState(false), options);

  // The wheel scrolls the page until the plot has been clicked. A pinch arrives with Ctrl.
  const onWheel = (event) => {
    if (!event.ctrlKey && document.activeElement !== canvas) return;
    event.preventDefault();
    plot.zoom(Math.exp(Math.max(-0.3, Math.min(0.3, event.deltaY / 400))), getPosition(event));
  };
  addListener("wheel", onWheel, { passive: false });

  const keyHandlers = {
    ArrowLeft: () => plot.pan(40, 0),
    ArrowRight: () => plot.pan(-40, 0),
    ArrowUp: () => plot.pan(0, 40),
    ArrowDown: () => plot.pan(0, -40),
    "+": () => plot.zoom(0.8),
    "=": () => plot.zoom(0.8),
    "-": () => plot.zoom(1.25),
    0: () => plot.resetViewport(),
    b: () => plot.resetViewport("bulk"),
    Enter: () => {
      const row = painter.findRowAt(painter.width / 2, painter.height / 2, Infinity);
      model.send({ type: "pick", row });
      plot.setHoveredRow(row);
    },
    s: () => {
      const [left, right, bottom, top] = painter.box;
      const polygon = [left, bottom, right, bottom, right, top, left, top];
      model.send({ type: "lasso", polygon, add: false });
    },
    Escape: () => {
      model.send({ type: "lasso", polygon: [], add: false });
      model.send({ type: "pick", row: null });
      plot.setHoveredRow(null);
    },
  };
  addListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keyHandlers[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    keyHandlers[event.key]();
  });
}
