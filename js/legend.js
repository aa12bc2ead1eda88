// The legend and status line, as HTML from the kernel. A click on a cluster's name opens an inline editor.
function render({ model, el }) {
  let input = null; // while it is open, updates are deferred

  function updateHtml() {
    if (input) return;
    const focusedKey = el.contains(document.activeElement) && document.activeElement.dataset.key;
    el.innerHTML = model.get("value");
    if (focusedKey) focusName(focusedKey);
  }

  function focusName(key) {
    el.querySelector(`.tw-name[data-key="${key}"]`)?.focus({ preventScroll: true });
  }

  function startEditing(button) {
    const { key, name, placeholder } = button.dataset;
    input = document.createElement("input");
    Object.assign(input, { className: "tw-name", value: name, placeholder, maxLength: model.get("max_name_length") });
    input.ariaLabel = `Name of ${placeholder}`;

    function stopEditing(isCommitted, nextKey) {
      if (!input) return;
      if (isCommitted && input.value !== name) model.send({ key: Number(key), name: input.value });
      input = null;
      updateHtml();
      if (nextKey) focusName(nextKey);
    }

    input.onblur = ({ relatedTarget }) => stopEditing(true, el.contains(relatedTarget) && relatedTarget.dataset.key);
    input.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
      stopEditing(event.key === "Enter", key);
    };
    button.replaceWith(input);
    input.focus();
    input.select();
  }

  // A blur on mousedown would replace the pressed button before its click.
  el.addEventListener("mousedown", (event) => event.target.closest("button.tw-name") && event.preventDefault());
  el.addEventListener("click", ({ target }) => {
    const key = target.closest("button.tw-name")?.dataset.key;
    if (!key) return;
    input?.blur();
    const button = el.querySelector(`button.tw-name[data-key="${key}"]`);
    if (button) startEditing(button);
  });
  model.on("change:value", updateHtml);
  updateHtml();
  return () => model.off("change:value", updateHtml);
}

export default defineWidget({ render });
