// A button that receives its file over the widget's comm, so that the server serves no files.
function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  button.className = "jupyter-button";
  let pendingId = null; // other views of this widget also receive the reply

  function setPendingId(id) {
    pendingId = id;
    button.textContent = model.get("label") + (id === null ? "" : "…");
    button.setAttribute("aria-busy", id !== null);
  }

  button.onclick = () => {
    if (pendingId !== null) return;
    setPendingId(Math.random());
    model.send({ id: pendingId });
  };
  model.on("msg:custom", ({ id, name }, buffers) => {
    if (id !== pendingId) return;
    setPendingId(null);
    if (!name) return;
    const href = URL.createObjectURL(new Blob(buffers));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  setPendingId(null);
}

export default defineWidget({ render });
