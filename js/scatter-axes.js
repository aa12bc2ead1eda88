// Ticks in the original units, on axes that are linear in a column's transform. The rules are those
// of trimwidget/plotting/ticks.py, so that pan and zoom need no kernel.

const AXIS_FONT_PIXELS = 12;
const MIN_AXIS_FONT_PIXELS = 9;
const TICK_LABEL_PIXELS = 6.5; // per character
const MANTISSAS = [1, 5, 2, 3, 1.5, 7];
const MAX_DECADES = 12;
const MAX_LINEAR_SLOPE_RATIO = 3;
const MIN_GAP_FRACTION = 0.7;
const LEVEL_LINE_PIXELS = 13;
const MIN_LEVEL_LABEL_LENGTH = 7; // with less room, only some levels are labelled

function makeTransform({ logOffset, cofactor } = {}) {
  if (cofactor) return { toCoordinate: (x) => Math.asinh(x / cofactor), toValue: (y) => cofactor * Math.sinh(y) };
  if (logOffset === undefined) return { toCoordinate: Number, toValue: Number };
  return { toCoordinate: (x) => Math.log(x + logOffset), toValue: (y) => Math.exp(y) - logOffset };
}

const formatTick = (value) => String(Number(value.toPrecision(14))).replace(/^-?\d{13,}$/, (text) => Number(text).toExponential()).replaceAll("-", "−");
const getLabelWidth = (ticks) => TICK_LABEL_PIXELS * Math.max(0, ...ticks.map(([, label]) => label.length));

// At most about `count` multiples of 1, 2 or 5 times a power of ten.
function computeLinearTicks(low, high, count) {
  const minStep = (high - low) / count;
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(minStep))).find((size) => size >= minStep);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// [coordinate, label] pairs between the coordinates `start` and `end`, about `count` at most.
function computeTicks([start, end], count, transform) {
  const { toCoordinate, toValue } = makeTransform(transform);
  const [low, high] = [start, end].map((y) => Math.max(-1e300, Math.min(1e300, toValue(y))));
  const slopes = Array.from({ length: 32 }, (_, i) => toValue(start + ((i + 1) * (end - start)) / 32) - toValue(start + (i * (end - start)) / 32));
  let values = computeLinearTicks(low, high, count);
  if (Math.max(...slopes) > MAX_LINEAR_SLOPE_RATIO * Math.min(...slopes)) {
    const top = Math.ceil(Math.log10(Math.max(-low, high)));
    const bottom = low > 0 ? Math.floor(Math.log10(low)) : top - MAX_DECADES;
    const powers = Array.from({ length: top - bottom + 1 }, (_, i) => 10 ** (bottom + i));
    const candidates = [0, ...MANTISSAS.flatMap((m) => powers.flatMap((power) => [m * power, -m * power])), ...values];
    const minGap = (MIN_GAP_FRACTION * (end - start)) / count;
    values = [];
    for (const value of candidates) {
      const y = toCoordinate(value);
      const hasGapTo = (other) => Math.abs(y - toCoordinate(other)) >= (other ? minGap : minGap / 2);
      if (y > start - 2 * minGap && y < end + 2 * minGap && values.every(hasGapTo)) values.push(value);
    }
  }
  return values.filter((value) => value >= low && value <= high).map((value) => [toCoordinate(value), formatTick(value)]);
}

function shortenLabel(label, maxLength) {
  const characters = [...label];
  if (characters.length <= maxLength) return label;
  const headLength = Math.ceil((maxLength - 1) / 2);
  return `${characters.slice(0, headLength).join("")}…${characters.slice(headLength + 1 - maxLength).join("")}`;
}

// The [coordinate, name] pairs in view. Names are shortened to fit, and then levels are skipped.
function computeLevelTicks([start, end], length, isVertical, { levels, bandRadius }) {
  const stepPixels = (2 * bandRadius * length) / (end - start);
  const minPixels = isVertical ? LEVEL_LINE_PIXELS : Math.min(getLabelWidth(levels), TICK_LABEL_PIXELS * MIN_LEVEL_LABEL_LENGTH) + 6;
  const pixelsPerUnit = length / (end - start);
  const spaced = [];
  for (const level of levels) {
    if (!spaced.length || (level[0] - spaced.at(-1)[0]) * pixelsPerUnit >= minPixels) spaced.push(level);
  }
  const maxLength = isVertical ? Infinity : Math.max(MIN_LEVEL_LABEL_LENGTH, Math.floor((stepPixels - 4) / TICK_LABEL_PIXELS));
  return spaced.filter(([y]) => y >= start && y <= end).map(([y, label]) => [y, shortenLabel(label, maxLength)]);
}

// Ticks for an axis of `length` pixels. Those of a horizontal axis are spaced by their labels' width.
function computeAxisTicks(limits, length, isVertical, transform) {
  const computeSpacedTicks = (spacing) => computeTicks(limits, Math.max(3, length / spacing), transform);
  const computeNumberTicks = () => computeSpacedTicks(isVertical ? 40 : Math.max(50, 1.5 * getLabelWidth(computeSpacedTicks(50)) + 12));
  if (!transform?.levels) return computeNumberTicks();
  const ticks = computeLevelTicks(limits, length, isVertical, transform);
  if (!transform.isDiscrete) {
    const bandEnd = transform.levels[0][0] + transform.bandRadius;
    ticks.push(...computeNumberTicks().filter(([y, label]) => y > bandEnd && label !== "0"));
  }
  return ticks.length ? ticks : [[limits[0], ""]]; // given no ticks, bqplot would show its own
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
