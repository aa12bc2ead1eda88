// One widget for any number of columns. ipywidgets' checkboxes would typeset a name like $x$.
function render({ model, el }) {
  el.classList.add("tw-column-picker");
  el.setAttribute("role", "group");
  el.setAttribute("aria-label", "Columns to cluster");
  let checkboxes = [];
  let renderedColumns = [];

  // A checkbox whose column equals that in `previous` keeps its state, as a reply may be pending.
  function updateCheckboxes(previous = []) {
    const columns = (renderedColumns = model.get("columns"));
    if (checkboxes.length !== columns.length) {
      previous = [];
      el.innerHTML = '<label><input type="checkbox"><span></span><i></i></label>'.repeat(columns.length);
      checkboxes = [...el.querySelectorAll("input")];
    }
    columns.forEach(({ name, chosen, allowed, reason }, index) => {
      const [checkbox, label, reasonLabel] = el.children[index].children;
      const { name: previousName, chosen: wasChosen } = previous[index] ?? {};
      if (name !== previousName || chosen !== wasChosen) checkbox.checked = chosen;
      checkbox.disabled = !allowed;
      label.textContent = label.title = name;
      reasonLabel.textContent = reason;
    });
  }

  el.onchange = ({ target }) => model.send({ position: checkboxes.indexOf(target), chosen: target.checked });
  model.on("change:columns", () => updateCheckboxes(renderedColumns));
  model.on("msg:custom", () => updateCheckboxes()); // the kernel rejected the change
  updateCheckboxes();
}

export default { render };
