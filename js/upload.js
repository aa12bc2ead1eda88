// Sends a file in chunks that the kernel asks for one by one. Jupyter servers drop a message over
// 10 MB without a word, and this way a lost chunk shows as a stalled upload.
const PATIENCE_MS = 15_000;

function render({ model, el }) {
  el.classList.add("tw-upload");
  el.innerHTML = `<input type="file" hidden accept=".csv,.tsv,.tab,.txt,.dat,.data,.arff,.gz,.xlsx,.xlsm,.xls,.sav,.zsav,.por,.dta,.sas7bdat,.xpt,.parquet,.pq,.trimwidget">
    <button class="jupyter-button mod-primary">Upload a file…</button><span role="status"></span>`;
  const [input, button, status] = el.children;
  let upload = null;
  let watchdog;

  function say(text) {
    clearTimeout(watchdog);
    status.textContent = text ?? model.get("hint");
  }

  function send(message, buffers, text) {
    say(text);
    watchdog = setTimeout(() => {
      status.textContent = `Still waiting for Python to take ${upload.file.name}. It may be busy; if the connection is lost, reload the page.`;
    }, PATIENCE_MS);
    model.send({ id: upload.id, ...message }, undefined, buffers);
  }

  function begin(file) {
    if (!file) return;
    upload = { file, id: Math.random() };
    send({ type: "begin", name: file.name, size: file.size }, [], `Sending ${file.name}…`);
  }

  async function onMessage({ id, type, start, end }) {
    if (id !== upload?.id) return;
    if (type === "done") return say();
    const { file } = upload;
    try {
      const chunk = await file.slice(start, end).arrayBuffer();
      if (id !== upload.id) return;
      const share = Math.round((100 * start) / file.size);
      const text = end < file.size ? `Sending ${file.name}… ${share}%` : `Reading ${file.name}…`;
      send({ type: "chunk" }, [chunk], text);
    } catch (error) {
      say(`${file.name} could not be opened: ${error.message}`);
    }
  }

  button.onclick = () => input.click();
  input.onchange = () => {
    begin(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  };
  el.ondragover = (event) => event.preventDefault();
  el.ondrop = (event) => {
    event.preventDefault();
    event.stopPropagation();
    begin(event.dataTransfer.files[0]);
  };
  model.on("msg:custom", onMessage);
  say();
  return () => clearTimeout(watchdog);
}

export default { render };
