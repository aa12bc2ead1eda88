// Corrections to the axes that bqplot draws.

const AXIS_FONT_PIXELS = 12;
const MIN_AXIS_FONT_PIXELS = 9;

// bqplot labels every tick even if labels overlap. Rounder numbers take priority.
function hideOverlappingTicks(figure) {
  const getSignificantDigits = ({ textContent }) => textContent.replace(/e.*|\D/g, "").replace(/^0+|0+$/g, "");
  const getPriority = (label) => ["", "1", "5", "2"].indexOf(getSignificantDigits(label)) >>> 0;
  for (const axis of figure?.querySelectorAll(".axis") ?? []) {
    const occupied = [];
    for (const label of [...axis.querySelectorAll(".tick text")].sort((a, b) => getPriority(a) - getPriority(b))) {
      const { left, right, top, bottom } = label.getBoundingClientRect();
      const isFree = occupied.every((r) => left > r.right + 6 || right < r.left - 6 || top > r.bottom || bottom < r.top);
      label.style.visibility = isFree ? "" : "hidden";
      if (isFree) occupied.push({ left, right, top, bottom });
    }
  }
}

// An axis label that is longer than its side of the figure gets a smaller font, and then condenses.
function fitAxisLabels(figure) {
  const area = figure?.querySelector(".plotarea_background")?.getBoundingClientRect();
  if (!area?.width) return;
  figure.querySelectorAll(".axislabel").forEach((label, axis) => {
    const maxLength = axis ? area.height + 16 : area.width + 20;
    label.style.fontSize = "";
    label.removeAttribute("textLength");
    const fontSize = (AXIS_FONT_PIXELS * maxLength) / label.getComputedTextLength();
    if (fontSize < AXIS_FONT_PIXELS) label.style.fontSize = `${Math.max(MIN_AXIS_FONT_PIXELS, fontSize)}px`;
    if (fontSize < MIN_AXIS_FONT_PIXELS) {
      label.setAttribute("textLength", maxLength);
      label.setAttribute("lengthAdjust", "spacingAndGlyphs");
    }
  });
}
