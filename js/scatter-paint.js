// Rendering of the scatter plot's canvas. Markers are rasterized directly into a pixel buffer at a
// few nanoseconds each, so one code path serves from ten rows to millions.

const TRIMMED_FLAG = 128; // added to the colour code of a trimmed row
const MAX_CROSSES = 20000; // more would overlap, so they are drawn as single pixels
const EDGE_MARKER_SIZE = 9;
const ARROW_LENGTH = 0.36; // of the canvas's shorter side, for a correlation of 1
const EDGE_MARKER_SPACING = 12; // off-screen rows share one marker for this many pixels of edge

// Widget buffers arrive as DataViews, not always aligned.
function toTypedArray(Type, view) {
  if (!view?.byteLength) return new Type(0);
  const { buffer, byteOffset, byteLength } = view;
  if (byteOffset % Type.BYTES_PER_ELEMENT === 0) {
    return new Type(buffer, byteOffset, byteLength / Type.BYTES_PER_ELEMENT);
  }
  return new Type(buffer.slice(byteOffset, byteOffset + byteLength));
}

// A marker's pixel offsets and their coverage, out of 256. `signedDistance` is positive inside the
// marker.
function makeMarkerSprite(extent, stride, signedDistance) {
  const offsets = [];
  const coverage = [];
  for (let y = -extent; y <= extent; y++) {
    for (let x = -extent; x <= extent; x++) {
      const fraction = Math.min(1, signedDistance(x, y) + 0.5);
      if (fraction > 0.1) {
        offsets.push(y * stride + x);
        coverage.push(256 * fraction);
      }
    }
  }
  return { offsets: Int32Array.from(offsets), coverage: Int32Array.from(coverage) };
}

function getDotRadius(count, size) {
  return count > 150000 ? 0 : Math.max(0.8, size * Math.min(4, 11 / count ** 0.2));
}

// The trimmed rows that are on screen, written to `rows`. The loop is branchless, since the branch
// would be unpredictable.
function findTrimmedRows(codes, pixelIndices, rows) {
  let count = 0;
  for (let i = 0; i < codes.length; i++) {
    rows[count] = i;
    count += (codes[i] >> 7) & ~(pixelIndices[i] >> 31);
  }
  return rows.subarray(0, count);
}

class Painter {
  constructor(canvas, markerSize = 1) {
    this.markerSize = markerSize;
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
  }

  // Computes each row's pixel index. Needed after a pan, zoom, resize or new rows, but not after a
  // new fit.
  projectPoints(points, box, width, height) {
    const ratio = (this.ratio = window.devicePixelRatio || 1);
    const w = Math.max(1, Math.round(width * ratio));
    const h = Math.max(1, Math.round(height * ratio));
    if (!this.image || this.canvas.width !== w || this.canvas.height !== h) {
      Object.assign(this.canvas, { width: w, height: h });
      this.border = Math.ceil(10 * ratio); // so that sprites need no clipping
      this.image = new ImageData(w + 2 * this.border, h + 2 * this.border);
      this.pixels = new Int32Array(this.image.data.buffer);
    }
    Object.assign(this, { points, box, width, height });
    const n = points.length / 2;
    if (this.pixelIndices?.length !== n) [this.pixelIndices, this.trimmedRows] = [new Int32Array(n), new Int32Array(n)];
    const { pixelIndices, border } = this;
    const stride = this.image.width;
    const [left, right, bottom, top] = box;
    const [xScale, yScale] = [w / (right - left), h / (top - bottom)];
    const edge = EDGE_MARKER_SPACING * ratio;
    this.edgeRows = new Map();
    this.offScreenCount = 0;
    for (let i = 0; i < n; i++) {
      const x = (points[2 * i] - left) * xScale;
      const y = (top - points[2 * i + 1]) * yScale;
      if (x >= 0 && x < w && y >= 0 && y < h) {
        pixelIndices[i] = ((y | 0) + border) * stride + (x | 0) + border;
      } else {
        pixelIndices[i] = -1;
        if (this.offScreenCount++ < 20000) {
          const column = (Math.min(w, Math.max(0, x)) / edge) | 0;
          this.edgeRows.set(((Math.min(h, Math.max(0, y)) / edge) | 0) * stride + column, i);
        }
      }
    }
    this.radius = getDotRadius(n - this.offScreenCount, this.markerSize);
    this.visibleRows = this.findVisibleRows();
  }

  // The rows on screen; when each takes one pixel, only the first row in each pixel.
  findVisibleRows() {
    const { pixelIndices } = this;
    const rows = new Int32Array(pixelIndices.length);
    const occupied = this.radius ? null : new Uint8Array(this.pixels.length);
    let count = 0;
    for (let i = 0; i < pixelIndices.length; i++) {
      if (pixelIndices[i] < 0 || occupied?.[pixelIndices[i]]) continue;
      if (occupied) occupied[pixelIndices[i]] = 1;
      rows[count++] = i;
    }
    return rows.subarray(0, count);
  }

  toScreen(x, y) {
    const [left, right, bottom, top] = this.box;
    return [((x - left) / (right - left)) * this.width, ((top - y) / (top - bottom)) * this.height];
  }

  fromScreen(x, y) {
    const [left, right, bottom, top] = this.box;
    return [left + (x / this.width) * (right - left), top - (y / this.height) * (top - bottom)];
  }

  getRowPosition(row) {
    return this.toScreen(this.points[2 * row], this.points[2 * row + 1]);
  }

  // Where a row's marker is: at its position, or on the edge if that is off screen.
  getMarkerPosition(row) {
    const [x, y] = this.getRowPosition(row);
    return [Math.min(this.width - 1, Math.max(1, x)), Math.min(this.height - 1, Math.max(1, y))];
  }

  // The nearest row within `maxDistance` pixels of (x, y). Trimmed rows take priority in near ties.
  findRowAt(x, y, maxDistance = 9) {
    const { points, codes, box } = this;
    const [u, v] = this.fromScreen(x, y);
    const [xScale, yScale] = [this.width / (box[1] - box[0]), this.height / (box[3] - box[2])];
    let [nearestRow, minDistance] = [null, maxDistance * maxDistance];
    for (let i = 0; i < points.length / 2; i++) {
      const dx = (points[2 * i] - u) * xScale;
      const dy = (points[2 * i + 1] - v) * yScale;
      const distance = dx * dx + dy * dy - (codes[i] >= TRIMMED_FLAG ? 2 : 0);
      if (distance < minDistance) [nearestRow, minDistance] = [i, distance];
    }
    for (const row of this.edgeRows.values()) {
      const [tipX, tipY] = this.getMarkerPosition(row);
      const distance = Math.max(0, Math.hypot(tipX - x, tipY - y) - EDGE_MARKER_SIZE / 2) ** 2;
      if (distance < minDistance) [nearestRow, minDistance] = [row, distance];
    }
    return nearestRow;
  }

  // `marks` has the int32 rows `selected`, `highlighted` and `picked`, and `incomplete`, a byte per
  // row. Each is optional.
  paint(codes, frame, marks) {
    const { context, ratio } = this;
    const style = getComputedStyle(this.canvas); // caret-color resolves the theme's background
    this.theme = { text: style.color, background: style.caretColor, font: style.fontFamily };
    this.codes = codes;
    this.rasterizeRows(frame, toTypedArray(Int32Array, marks.selected), toTypedArray(Uint8Array, marks.incomplete));
    context.putImageData(this.image, -this.border, -this.border);
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.lineJoin = "round";
    this.drawRegion(frame);
    this.drawEdgeMarkers(frame.palette);
    for (const [x, y, colour] of frame.centres ?? []) this.drawCentre(this.toScreen(x, y), colour);
    for (const [x0, y0, x1, y1, colour] of frame.arrows ?? []) {
      this.drawArrow(this.toScreen(x0, y0), this.toScreen(x1, y1), colour);
    }
    this.drawRings(toTypedArray(Int32Array, marks.highlighted), this.radius + 3, 1.2);
    this.drawRings(toTypedArray(Int32Array, marks.picked), this.radius + 6, 2.2);
  }

  toCssColour(colour) {
    return colour === "text" ? this.theme.text : colour;
  }

  // Colours as little-endian RGBA words.
  packColours(palette, opacity) {
    const words = new Int32Array(TRIMMED_FLAG);
    palette.forEach((colour, code) => {
      const [r, g, b, a = 255] =
        colour === "text"
          ? [...this.theme.text.match(/[\d.]+/g).slice(0, 3), 230]
          : colour.match(/\w\w/g).map((pair) => parseInt(pair, 16));
      words[code] = (Math.max(8, a * opacity) << 24) | (b << 16) | (g << 8) | r;
    });
    return words;
  }

  // A kept row is a dot, or a ring if it is incomplete. A trimmed row is a cross, or a plus sign.
  rasterizeRows({ palette, map, cellTrimmedRows }, selected, isIncomplete) {
    const { pixelIndices, codes, pixels, ratio, visibleRows } = this;
    const makeSprite = (extent, signedDistance) => makeMarkerSprite(Math.ceil(extent), this.image.width, signedDistance);
    const radius = this.radius * ratio;
    const ringRadius = Math.max(radius - 0.4 * ratio, 1.4 * ratio);
    const dot = radius && makeSprite(radius, (x, y) => radius - Math.hypot(x, y));
    const ring = makeSprite(ringRadius + ratio, (x, y) => 0.65 * ratio - Math.abs(Math.hypot(x, y) - ringRadius));
    const hasIncomplete = isIncomplete.length > 0;
    pixels.fill(0);
    const opacityFactor = selected.length ? 0.25 : 1;
    const dotColours = this.packColours(palette, opacityFactor);
    for (let j = 0; j < visibleRows.length; j++) {
      const i = visibleRows[j];
      const code = codes[i];
      if (code >= TRIMMED_FLAG) continue;
      if (dot) this.blendSprite(pixelIndices[i], hasIncomplete && isIncomplete[i] ? ring : dot, dotColours[code]);
      else pixels[pixelIndices[i]] = dotColours[code];
    }

    const squareRows = toTypedArray(Int32Array, cellTrimmedRows);
    if (squareRows.length && squareRows.length <= MAX_CROSSES) {
      const halfSide = Math.round(Math.max(2 * ratio, radius + 1.2 * ratio));
      const square = makeSprite(halfSide + ratio, (x, y) => 0.5 * ratio - Math.abs(Math.max(Math.abs(x), Math.abs(y)) - halfSide));
      const [colour] = this.packColours(["text"], opacityFactor * Math.min(0.8, (10 / squareRows.length) ** 0.3));
      for (const i of squareRows) if (pixelIndices[i] >= 0) this.blendSprite(pixelIndices[i], square, colour);
    }

    const trimmedRows = findTrimmedRows(codes, pixelIndices, this.trimmedRows);
    // Crosses are drawn last. Their size and opacity depend only on their own count, so rare ones
    // stay visible.
    const size = this.markerSize * Math.min(3.4, 14 / (trimmedRows.length + 1) ** 0.25);
    const armLength = Math.round(Math.max(1, size) * ratio);
    const halfWidth = (armLength > ratio ? (map ? 0.9 : 0.65) : 0.3) * ratio;
    const cross = makeSprite(armLength, (x, y) => halfWidth - Math.abs(Math.abs(x) - Math.abs(y)) * 0.71);
    const plus = makeSprite(armLength + ratio, (x, y) => halfWidth - Math.min(Math.abs(x), Math.abs(y)));
    const getCross = (i) => (hasIncomplete && isIncomplete[i] ? plus : cross);
    if (trimmedRows.length > MAX_CROSSES) {
      const pixelColours = this.packColours(palette, 0.7 * opacityFactor);
      for (let j = 0; j < trimmedRows.length; j++) pixels[pixelIndices[trimmedRows[j]]] = pixelColours[codes[trimmedRows[j]] - TRIMMED_FLAG];
    } else {
      // Over the posterior map, only the text colour has enough contrast.
      const crossPalette = palette.map((colour) => (map || colour === "text" ? "text" : colour.slice(0, 7)));
      const crossColours = this.packColours(crossPalette, opacityFactor * Math.min(1, (2000 / trimmedRows.length) ** 0.4));
      for (const i of trimmedRows) this.blendSprite(pixelIndices[i], getCross(i), crossColours[codes[i] - TRIMMED_FLAG]);
    }

    const opaqueColours = this.packColours(palette, 1);
    for (const i of selected) {
      if (!(pixelIndices[i] >= 0)) continue;
      const word = opaqueColours[codes[i] % TRIMMED_FLAG] | 0xff000000;
      if (codes[i] >= TRIMMED_FLAG) this.blendSprite(pixelIndices[i], getCross(i), word);
      else if (dot) this.blendSprite(pixelIndices[i], isIncomplete[i] ? ring : dot, word);
      else pixels[pixelIndices[i]] = word;
    }
  }

  // All in signed 32-bit integers, which the browser keeps in registers.
  blendSprite(pixelIndex, { offsets, coverage }, word) {
    const { pixels } = this;
    const opacity = word >>> 24;
    const colour = word & 0xffffff;
    for (let j = 0; j < offsets.length; j++) {
      const index = (pixelIndex + offsets[j]) | 0;
      const destination = pixels[index];
      const sourceAlpha = Math.imul(opacity, coverage[j]) >> 8;
      const resultAlpha = sourceAlpha + ((Math.imul(destination >>> 24, 255 - sourceAlpha) * 257 + 257) >> 16);
      if ((destination & 0xffffff) === colour || destination === 0) {
        pixels[index] = (resultAlpha << 24) | colour;
      } else if (resultAlpha) {
        const fraction = ((sourceAlpha << 8) / resultAlpha) | 0;
        const redBlue = Math.imul(colour & 0xff00ff, fraction) + Math.imul(destination & 0xff00ff, 256 - fraction);
        const green = (colour & 0xff00) * fraction + (destination & 0xff00) * (256 - fraction);
        pixels[index] = (resultAlpha << 24) | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
      }
    }
  }

  drawRegion({ outlines = [], vertices, map }) {
    const { context } = this;
    const xy = toTypedArray(Float32Array, vertices);
    let index = 0;
    for (const [count, colour] of outlines) {
      context.beginPath();
      for (const end = index + 2 * count; index < end; index += 2) {
        context.lineTo(...this.toScreen(xy[index], xy[index + 1]));
      }
      if (this.radius < 2) this.strokePath(this.theme.background, 3); // a halo, for contrast with dense rows
      this.strokePath(this.toCssColour(colour), 1.5);
    }
    if (!map) return;
    const mapCanvas = new OffscreenCanvas(map.resolution, map.resolution);
    const image = new ImageData(toTypedArray(Uint8ClampedArray, map.pixels), map.resolution);
    mapCanvas.getContext("2d").putImageData(image, 0, 0);
    const [x0, y0] = this.toScreen(map.box[0], map.box[3]);
    const [x1, y1] = this.toScreen(map.box[1], map.box[2]);
    context.globalCompositeOperation = "destination-over";
    context.drawImage(mapCanvas, x0, y0, x1 - x0, y1 - y0);
    context.globalCompositeOperation = "source-over";
  }

  // A triangle on the edge points to each row that is off screen.
  drawEdgeMarkers(palette) {
    const { context, width, height } = this;
    for (const row of this.edgeRows.values()) {
      const [x, y] = this.getRowPosition(row);
      const angle = Math.atan2((y >= height) - (y < 0), (x >= width) - (x < 0));
      context.fillStyle = this.toCssColour(palette[this.codes[row] % TRIMMED_FLAG]);
      this.drawArrowhead(this.getMarkerPosition(row), angle, EDGE_MARKER_SIZE);
    }
  }

  drawArrowhead([x, y], angle, size) {
    const { context } = this;
    context.beginPath();
    context.moveTo(x, y);
    for (const rotation of [-0.45, 0.45]) {
      context.lineTo(x - size * Math.cos(angle + rotation), y - size * Math.sin(angle + rotation));
    }
    context.fill();
  }

  drawArrow(tail, head, colour) {
    const { context } = this;
    context.beginPath();
    context.moveTo(...tail);
    context.lineTo(...head);
    this.strokePath(this.theme.text, 3.5);
    this.strokePath(colour, 2);
    context.fillStyle = this.theme.text;
    this.drawArrowhead(head, Math.atan2(head[1] - tail[1], head[0] - tail[0]), 12);
  }

  // An arrow from `origin` for each [name, x, y], where x and y are the column's correlations with
  // the axes. A label moves vertically until it overlaps no earlier one.
  drawColumnArrows(origin, arrows) {
    const { context, width, height, theme } = this;
    const [x0, y0] = this.toScreen(...origin);
    if (x0 < 0 || x0 > width || y0 < 0 || y0 > height) return;
    const length = ARROW_LENGTH * Math.min(width, height);
    const occupied = [];
    Object.assign(context, { font: `11px ${theme.font}`, textAlign: "left", textBaseline: "middle", fillStyle: theme.text });
    for (const [name, dx, dy] of arrows) {
      const [x, y] = [x0 + length * dx, y0 - length * dy];
      const angle = Math.atan2(-dy, dx);
      context.globalAlpha = 0.55;
      context.beginPath();
      context.moveTo(x0, y0);
      context.lineTo(x, y);
      this.strokePath(theme.text, 1);
      this.drawArrowhead([x, y], angle, 7);
      const textWidth = Math.min(width - 4, context.measureText(name).width);
      const side = Math.max(-1, Math.min(1, 2 * Math.cos(angle)));
      const left = Math.max(2, Math.min(width - textWidth - 2, x + 3 * side + ((side - 1) * textWidth) / 2));
      let middle = Math.max(7, Math.min(height - 7, y + 8 * Math.sin(angle)));
      const isOverlapping = ([l, r, m]) => left < r + 4 && left + textWidth > l - 4 && Math.abs(middle - m) < 12;
      while (occupied.some(isOverlapping)) middle += dy > 0 ? -2 : 2;
      occupied.push([left, left + textWidth, middle]);
      Object.assign(context, { globalAlpha: 0.85, strokeStyle: theme.background, lineWidth: 3.5 });
      context.strokeText(name, left, middle, textWidth);
      context.globalAlpha = 1;
      context.fillText(name, left, middle, textWidth);
    }
  }

  drawCentre([x, y], colour) {
    const { context } = this;
    context.beginPath();
    for (const [dx, dy] of [[0, -8], [8, 0], [0, 8], [-8, 0]]) context.lineTo(x + dx, y + dy);
    context.closePath();
    this.strokePath(this.theme.background, 5);
    context.fillStyle = colour;
    context.fill();
    this.strokePath(this.theme.text, 1.5);
  }

  drawRings(rows, radius, width) {
    const { context } = this;
    const step = Math.ceil(rows.length / 3000); // more rings would be illegible
    for (let j = 0; j < rows.length; j += step) {
      if (!(this.pixelIndices[rows[j]] >= 0) && rows.length > 1) continue;
      context.beginPath();
      context.arc(...this.getMarkerPosition(rows[j]), radius, 0, 2 * Math.PI);
      this.strokePath(this.theme.text, width);
    }
  }

  drawLasso(path) {
    this.context.beginPath();
    for (const point of path) this.context.lineTo(...point);
    this.context.closePath();
    this.context.setLineDash([4, 3]);
    this.strokePath(this.theme.text, 1.2);
    this.context.setLineDash([]);
  }

  strokePath(colour, width) {
    this.context.strokeStyle = colour;
    this.context.lineWidth = width;
    this.context.stroke();
  }
}
