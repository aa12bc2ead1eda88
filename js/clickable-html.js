// HTML from the kernel, in which each button with a data-key sends that key back when pressed.
function render({ model, el }) {
  el.classList.add("tw-clickable");

  function updateHtml() {
    const focusedKey = el.contains(document.activeElement) && document.activeElement.dataset.key;
    const scrollPositions = [...el.querySelectorAll(".tw-table")].map((t) => [t.scrollLeft, t.scrollTop]);
    el.innerHTML = model.get("value");
    el.querySelectorAll(".tw-table").forEach((table, i) => table.scrollTo(...(scrollPositions[i] ?? [0, 0])));
    if (focusedKey) el.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`)?.focus({ preventScroll: true });
  }

  el.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-key]");
    if (button) model.send(button.dataset.key);
  });
  model.on("change:value", updateHtml);
  updateHtml();
  return () => model.off("change:value", updateHtml);
}

export default defineWidget({ render });
