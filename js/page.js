// The standalone page: unpacks the precomputed fits, and shows the one that the sliders select.

// The inverse of `_pack_data` in trimwidget/explorer/export/page/document.py.
async function unpackData(base64) {
  const text = atob(base64);
  const compressed = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const buffer = await new Response(new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  const jsonLength = new Uint8Array(buffer).indexOf("\n".charCodeAt(0));
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 0, jsonLength)), (_, value) =>
    value?.$bytes ? new DataView(buffer, jsonLength + 1 + value.$bytes[0], value.$bytes[1]) : value,
  );
}

function appendSlider(parent, { name, label, hint, values }, initialIndex) {
  const element = appendElement("label", "", parent);
  const isFixed = values.length === 1;
  appendElement("b", "", element, label);
  const output = appendElement("b", "", element);
  const input = appendElement("input", "", element);
  Object.assign(input, { type: "range", name, max: values.length - 1, value: initialIndex, disabled: isFixed, autocomplete: "off" });
  appendElement("span", "tw-note", element, isFixed ? "Not used by this model." : hint);
  const showValue = () => (output.textContent = input.ariaValueText = isFixed ? "" : values[input.value]);
  input.addEventListener("input", showValue);
  showValue();
  return input;
}

async function startPage() {
  const getElement = (id) => document.getElementById(id);
  const { sliders, initialIndex, plot, fits } = await unpackData(getElement("data").textContent);
  for (const [id, fit] of Object.entries(fits)) fit.id = id;
  const inputs = sliders.map((slider, axis) => appendSlider(getElement("sliders"), slider, initialIndex[axis]));
  const createPlot = plot.kind === "scatter" ? createScatter : createHistogram;
  const showPlot = createPlot(getElement("plot"), plot, fits[initialIndex]);

  function showSelectedFit() {
    const fit = fits[inputs.map((input) => input.value)];
    getElement("plot").classList.toggle("tw-unavailable", Boolean(fit.error));
    getElement("legend").innerHTML = fit.legendHtml ?? ""; // cluster names are escaped by render_legend
    getElement("status").textContent = fit.error ?? fit.status;
    getElement("status").classList.toggle("tw-failed", Boolean(fit.error));
    getElement("notes").textContent = [fit.caption, fit.notes].filter(Boolean).join(" ");
    if (!fit.error) showPlot(fit);
  }
  getElement("sliders").addEventListener("input", showSelectedFit);
  showSelectedFit();
}

await startPage();
