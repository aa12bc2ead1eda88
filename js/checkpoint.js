// Passes the kernel's checkpoint and a copy of the upload to session.js, as window events.

const dispatchWindowEvent = (name, detail) => dispatchEvent(new CustomEvent(`trimwidget:${name}`, { detail }));

function initialize({ model }) {
  let chunks = [];
  let offset = 0;

  function publishCheckpoint() {
    if (model.get("checkpoint")) dispatchWindowEvent("checkpoint", model.get("checkpoint"));
  }

  function requestChunk() {
    model.send({ digest: model.get("upload").digest, offset });
  }

  function startDownload() {
    [chunks, offset] = [[], 0];
    dispatchWindowEvent("upload", null);
    if (model.get("upload")) requestChunk();
  }

  function onChunk(request, [chunk]) {
    const upload = model.get("upload");
    // A duplicated tab shares the kernel, and receives the replies to both tabs' requests.
    if (request.digest !== upload?.digest || request.offset !== offset) return;
    chunks.push(chunk);
    offset += chunk.byteLength;
    if (offset < upload.size) requestChunk();
    else dispatchWindowEvent("upload", new Blob(chunks.splice(0)));
  }

  model.on("change:checkpoint", publishCheckpoint);
  model.on("change:upload", startDownload);
  model.on("msg:custom", onChunk);
  publishCheckpoint();
  startDownload();
}

export default defineWidget({ initialize });
