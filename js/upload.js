// Sends a file in chunks that the kernel requests one at a time. Jupyter servers silently drop a
// message over 10 MB; with requests, a lost chunk causes a timeout.
const REPLY_TIMEOUT_MILLISECONDS = 15_000;

function render({ model, el }) {
  el.classList.add("tw-upload");
  el.innerHTML = `<input type="file" hidden accept=".csv,.tsv,.tab,.txt,.dat,.data,.arff,.gz,.xlsx,.xlsm,.xls,.sav,.zsav,.por,.dta,.sas7bdat,.xpt,.parquet,.pq,.trimwidget">
    <button class="jupyter-button mod-primary"></button><span role="status"></span>`;
  const [input, button, status] = el.children;
  button.textContent = model.get("label");
  let upload = null;
  let timeoutTimer;

  function showStatus(text) {
    clearTimeout(timeoutTimer);
    status.textContent = text ?? model.get("hint");
  }

  function sendMessage(message, buffers, text) {
    showStatus(text);
    timeoutTimer = setTimeout(() => {
      status.textContent = `Still waiting for Python to receive ${upload.file.name}. It may be busy; if the connection is lost, reload the page.`;
    }, REPLY_TIMEOUT_MILLISECONDS);
    model.send({ id: upload.id, ...message }, undefined, buffers);
  }

  function startUpload(file) {
    if (!file) return;
    upload = { file, id: Math.random() };
    sendMessage({ type: "begin", name: file.name, size: file.size }, [], `Sending ${file.name}…`);
  }

  async function onMessage({ id, type, start, end }) {
    if (id !== upload?.id) return;
    if (type === "done") return showStatus();
    const { file } = upload;
    try {
      const chunk = await file.slice(start, end).arrayBuffer();
      if (id !== upload.id) return;
      const percentage = Math.round((100 * start) / file.size);
      const text = end < file.size ? `Sending ${file.name}… ${percentage}%` : `Reading ${file.name}…`;
      sendMessage({ type: "chunk" }, [chunk], text);
    } catch (error) {
      showStatus(`${file.name} could not be opened: ${error.message}`);
    }
  }

  button.onclick = () => input.click();
  input.onchange = () => {
    startUpload(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  };
  el.ondragover = (event) => event.preventDefault();
  el.ondrop = (event) => {
    event.preventDefault();
    event.stopPropagation();
    startUpload(event.dataTransfer.files[0]);
  };
  model.on("msg:custom", onMessage);
  showStatus();
  return () => clearTimeout(timeoutTimer);
}

export default defineWidget({ render });
