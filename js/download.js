// A button whose file comes over the widget's own channel, so that the server need serve no files.
function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  button.className = "jupyter-button";
  let awaited = null; // other views of this widget get the answer too

  function expect(id) {
    awaited = id;
    button.textContent = model.get("label") + (id === null ? "" : "…");
    button.setAttribute("aria-busy", id !== null);
  }

  button.onclick = () => {
    if (awaited !== null) return;
    expect(Math.random());
    model.send({ id: awaited });
  };
  model.on("msg:custom", ({ id, name }, buffers) => {
    if (id !== awaited) return;
    expect(null);
    if (!name) return;
    const href = URL.createObjectURL(new Blob(buffers));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  expect(null);
}

export default { render };
