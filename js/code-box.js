function render({ model, el }) {
  el.classList.add("tw-code");
  el.innerHTML = `<button class="jupyter-button">Copy code</button>
    <textarea readonly spellcheck="false" aria-label="Python code"></textarea>`;
  const [button, box] = el.children;

  function show() {
    const code = model.get("value");
    button.disabled = !code;
    button.textContent = "Copy code";
    if (code) box.value = code; // the last script stays, dimmed, until the fit has settled
    box.classList.toggle("tw-stale", !code);
    box.rows = Math.min(box.value.split("\n").length + 1, 17);
  }

  button.onclick = () => {
    box.select();
    // navigator.clipboard does not exist on the plain HTTP page that a class visits.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  model.on("change:value", show);
  show();
}

export default { render };
