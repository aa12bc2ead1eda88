// One widget for any number of columns. ipywidgets' own check boxes would typeset a name like $x$.
function render({ model, el }) {
  el.classList.add("tw-column-picker");
  el.setAttribute("role", "group");
  el.setAttribute("aria-label", "Columns to cluster");
  let boxes = [];
  let shownColumns = [];

  // A box whose column is as in `previous` keeps its state, since a click may await its answer.
  function show(previous = []) {
    const columns = (shownColumns = model.get("columns"));
    if (boxes.length !== columns.length) {
      previous = [];
      el.innerHTML = '<label><input type="checkbox"><span></span><i></i></label>'.repeat(columns.length);
      boxes = [...el.querySelectorAll("input")];
    }
    columns.forEach(({ name, chosen, allowed, reason }, position) => {
      const [box, label, remark] = el.children[position].children;
      const { name: previousName, chosen: wasChosen } = previous[position] ?? {};
      if (name !== previousName || chosen !== wasChosen) box.checked = chosen;
      box.disabled = !allowed;
      label.textContent = label.title = name;
      remark.textContent = reason;
    });
  }

  el.onchange = ({ target }) => model.send({ position: boxes.indexOf(target), chosen: target.checked });
  model.on("change:columns", () => show(shownColumns));
  model.on("msg:custom", () => show()); // the kernel refused the change
  show();
}

export default { render };
