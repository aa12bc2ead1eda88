// One widget for any number of columns. ipywidgets' checkboxes would typeset a name like $x$.
const MIN_COLUMNS_FOR_FILTER = 11;

const formatType = (type) => type.replace("_", "-");
const formatCount = (count, kind) => `${count} ${kind} column${count === 1 ? "" : "s"}`;

function render({ model, el }) {
  const options = model.get("types").map((type) => `<option value="${type}">${formatType(type)}</option>`).join("");
  const rowHtml = `<div class="tw-column-row"><label><input type="checkbox"><span></span><i></i></label><select>${options}</select></div>`;
  el.classList.add("tw-column-picker");
  el.innerHTML = `
    <div class="tw-column-tools">
      <input type="search" placeholder="Filter by name or type" aria-label="Filter columns">
      <button type="button"></button>
    </div>
    ${rowHtml}
    <div class="tw-column-list" role="group" aria-label="Columns to cluster"></div>
    <div class="tw-error" role="alert"></div>`;
  const [tools, matchesRow, list, errorNote] = el.children;
  const [filter, categoricalButton] = tools.children;
  const getControls = ({ children: [label, select] }) => [...label.children, select];
  const [matchesCheckbox, matchesLabel, , matchesSelect] = getControls(matchesRow);
  matchesRow.classList.add("tw-column-matches");
  matchesSelect.insertAdjacentHTML("afterbegin", '<option value="" hidden>Set type…</option>');
  matchesSelect.ariaLabel = "Type of the matching columns";
  let columns = [];
  let matches = [];
  let categoricalChange;

  const findPositions = (predicate) => columns.flatMap((column, position) => (column.allowed && predicate(column, position) ? [position] : []));

  // A control whose value equals that in `previous` keeps its state, as a reply may be pending.
  function updateRows(previous = []) {
    columns = model.get("columns");
    if (list.children.length !== columns.length) {
      previous = [];
      filter.value = "";
      list.innerHTML = rowHtml.repeat(columns.length);
    }
    columns.forEach(({ name, chosen, allowed, reason, type }, position) => {
      const [checkbox, label, reasonLabel, select] = getControls(list.children[position]);
      const old = previous[position]?.name === name ? previous[position] : {};
      if (chosen !== old.chosen) checkbox.checked = chosen;
      if (type !== old.type) select.value = type;
      checkbox.disabled = !allowed;
      select.style.visibility = allowed ? "" : "hidden";
      select.ariaLabel = `Type of ${name}`;
      label.textContent = name;
      reasonLabel.textContent = reason;
      label.parentElement.title = reason ? `${name}: ${reason}` : name;
    });
    filter.hidden = columns.length < MIN_COLUMNS_FOR_FILTER;
    updateCategoricalButton();
    tools.hidden = filter.hidden && categoricalButton.hidden;
    applyFilter();
  }

  function updateCategoricalButton() {
    const unchosen = findPositions(({ isCategorical, chosen }) => isCategorical && !chosen);
    const isAdding = unchosen.length > 0;
    const positions = isAdding ? unchosen : findPositions(({ isCategorical }) => isCategorical);
    const hasOtherColumns = columns.some(({ isCategorical, chosen }) => chosen && !isCategorical);
    categoricalChange = { positions, chosen: isAdding };
    categoricalButton.hidden = !isAdding && !(positions.length && hasOtherColumns);
    categoricalButton.textContent = `${isAdding ? "Add" : "Remove"} ${formatCount(positions.length, "categorical")}`;
  }

  function applyFilter() {
    const query = filter.value.trim().toLowerCase();
    columns.forEach(({ name, reason, type }, position) => {
      const isMatch = name.toLowerCase().includes(query)
        || (query.length > 2 && [formatType(type), reason].some((text) => text.startsWith(query)));
      list.children[position].hidden = !isMatch;
    });
    matches = findPositions((_, position) => !list.children[position].hidden);
    const chosenCount = matches.filter((position) => columns[position].chosen).length;
    matchesRow.hidden = !query;
    matchesLabel.textContent = formatCount(matches.length, "matching");
    matchesCheckbox.checked = chosenCount > 0 && chosenCount === matches.length;
    matchesCheckbox.indeterminate = chosenCount > 0 && chosenCount < matches.length;
    matchesCheckbox.disabled = matchesSelect.disabled = !matches.length;
    matchesSelect.value = "";
  }

  function updateError() {
    errorNote.textContent = model.get("error");
    errorNote.hidden = !errorNote.textContent;
  }

  function sendChange(positions, control) {
    model.send({ positions, ...(control.type === "checkbox" ? { chosen: control.checked } : { type: control.value }) });
  }

  list.onchange = ({ target }) => sendChange([[...list.children].indexOf(target.closest(".tw-column-row"))], target);
  matchesRow.onchange = ({ target }) => sendChange(matches, target);
  categoricalButton.onclick = () => model.send(categoricalChange);
  filter.oninput = applyFilter;
  model.on("change:columns", () => updateRows(columns));
  model.on("change:error", updateError);
  model.on("msg:custom", () => { // the kernel rejected the change
    updateRows();
    errorNote.scrollIntoView({ block: "nearest" });
  });
  updateRows();
  updateError();
}

export default defineWidget({ render });
