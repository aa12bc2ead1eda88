// The scatter matrix: one canvas for all panels, under a grid of buttons and column names.

function render({ model, el }) {
  const canvas = el.appendChild(document.createElement("canvas"));
  const grid = el.appendChild(document.createElement("div"));
  const painter = new Painter(canvas, 0.55);

  function buildGrid() {
    const names = model.get("names");
    grid.style.gridTemplate = `repeat(${names.length}, 1fr) / repeat(${names.length}, 1fr)`;
    grid.replaceChildren(
      ...names.flatMap((yName, y) =>
        names.map((xName, x) =>
          x === y
            ? Object.assign(document.createElement("span"), { textContent: yName, title: yName })
            : Object.assign(document.createElement("button"), {
                title: `${yName} against ${xName}`,
                onclick: () => model.send({ axes: [x, y] }),
              }),
        ),
      ),
    );
    fitNames();
  }

  // A name that overflows its cell gets a smaller font, and only then breaks within words.
  function fitNames() {
    for (const label of grid.querySelectorAll("span")) {
      const hasOverflow = () => label.scrollHeight > label.clientHeight || label.scrollWidth > label.clientWidth;
      Object.assign(label.style, { fontSize: "", overflowWrap: "normal" });
      for (let pixels = 11; pixels >= 7 && hasOverflow(); pixels--) {
        label.style.fontSize = `${pixels}px`;
        if (pixels <= 9 && hasOverflow()) label.style.overflowWrap = "anywhere";
      }
    }
  }

  function paintPanels() {
    const size = model.get("names").length;
    const points = toTypedArray(Float32Array, model.get("points"));
    if (!el.clientWidth || !points.length) return;
    const frame = model.get("frame");
    const [rowCount, panelCount] = [frame.codes.byteLength, size * (size - 1)];
    // Each panel repeats the rows' values, and offsets their indices.
    const repeatByPanel = (Type, view, step) => {
      const values = toTypedArray(Type, view);
      const repeated = new Type(values.length * panelCount);
      for (let i = 0; i < repeated.length; i++) repeated[i] = values[i % values.length] + step * Math.floor(i / values.length);
      return repeated;
    };
    const marks = { incomplete: repeatByPanel(Uint8Array, frame.incomplete, 0) };
    for (const name of ["selected", "picked"]) marks[name] = repeatByPanel(Int32Array, frame.marks[name], rowCount);
    painter.projectPoints(points, [0, size, 0, size], el.clientWidth, el.clientHeight);
    painter.paint(repeatByPanel(Uint8Array, frame.codes, 0), frame, marks);
  }

  let pendingPaint;
  function schedulePaint() {
    cancelAnimationFrame(pendingPaint);
    pendingPaint = requestAnimationFrame(paintPanels);
  }

  buildGrid();
  model.on("change:names", buildGrid);
  model.on("change:frame", schedulePaint);
  model.on("change:points", schedulePaint);
  const resizeObserver = new ResizeObserver(() => {
    fitNames();
    schedulePaint();
  });
  resizeObserver.observe(el);
  return () => resizeObserver.disconnect();
}

export default defineWidget({ render });
