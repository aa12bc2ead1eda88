function render({ model, el }) {
  el.classList.add("tw-code");
  el.innerHTML = `<button class="jupyter-button">Copy code</button>
    <textarea readonly spellcheck="false" aria-label="Python code"></textarea>`;
  const [button, textarea] = el.children;

  function updateCode() {
    const code = model.get("value");
    button.disabled = !code;
    button.textContent = "Copy code";
    if (code) textarea.value = code; // the previous script is dimmed until the fit has settled
    textarea.classList.toggle("tw-stale", !code);
    textarea.rows = Math.min(textarea.value.split("\n").length + 1, 17);
  }

  button.onclick = () => {
    textarea.select();
    // navigator.clipboard is undefined on a page that is served over plain HTTP.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  model.on("change:value", updateCode);
  updateCode();
}

export default defineWidget({ render });
