// Taking the result away: as a picture, as a table, or on paper.
const PICTURE_WIDTH = 1000, PICTURE_SCALE = 3, PAPER = [660, 700], LONGEST_NAME_PART = 60;

// A file's name says what it holds: the page's title, the part, and a level that is not the run's.
function fileName(part, suffix) {
  const level = state.stop === data.stops[data.own] ? "" : `alpha-${state.stop.alphaText}`;
  const slug = (text) => [...text.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "")].slice(0, LONGEST_NAME_PART).join("");
  return `${[slug(document.title), slug(part), level].filter(Boolean).join("-")}.${suffix}`;
}

function download(blob, name) {
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// As in ilf's own CSV files, text that a spreadsheet would run gets an apostrophe in front.
function csvField(value) {
  if (value === Infinity) return "inf";
  if (typeof value !== "string") return value ?? "";
  const guarded = new RegExp(`^${data.formulaStart}`).test(value) ? `'${value}` : value;
  return `"${guarded.replaceAll('"', '""')}"`;
}

function saveTable(name, fields, rows) {
  const lines = [fields, ...rows.map((row) => fields.map((field) => csvField(row[field])))];
  // Excel reads UTF-8 only after a byte order mark.
  download(new Blob(["\ufeff", ...lines.map((line) => `${line.join()}\n`)], { type: "text/csv" }), fileName(name, "csv"));
}

// Flow the entries like text, on lines of 22 pixels. Returns where they end.
function write(pen, entries, top, width) {
  let [x, y] = [16, top + 22];
  for (const { words, path, colour, fill, width: lineWidth, dashes } of entries) {
    const length = pen.measureText(`${words} `).width + (path ? 44 : 0);
    if (x > 16 && x + length > width - 16) [x, y] = [16, y + 22];
    pen.fillText(words, x + (path ? 29 : 0), y);
    if (path) {
      pen.save();
      pen.translate(x, y - 10);
      pen.setLineDash(dashes);
      Object.assign(pen, { strokeStyle: colour, fillStyle: fill === "none" ? "transparent" : fill, lineWidth });
      pen.fill(new Path2D(path));
      pen.stroke(new Path2D(path));
      pen.restore();
    }
    x += length;
  }
  return y;
}

// The title, the graph and the key, one under another. Returns their height.
function paintPicture(pen, image, [width, height]) {
  const say = (top, text) => (text ? write(pen, text.split(" ").map((words) => ({ words })), top, width) : top);
  const { lead, omissions } = shownView();
  Object.assign(pen, { font: "bold 18px system-ui, sans-serif", fillStyle: INK });
  let top = say(8, document.title);
  Object.assign(pen, { font: "13px system-ui, sans-serif", fillStyle: MUTED });
  top = say(top, byId("headline").textContent) + 10;
  pen.drawImage(image, 0, top, width, height);
  top = write(pen, keyEntries(), say(top + height, lead), width);
  return omissions.reduce(say, top) + 16;
}

// The picture shows what the frame does, but is as large from a phone as from a desk.
async function savePicture() {
  const name = fileName(`graph${subjectOfChoice()}`, "png");
  const { size, centre, scale } = camera;
  const frame = [PICTURE_WIDTH, Math.round((PICTURE_WIDTH * size[1]) / size[0])];
  Object.assign(camera, { size: frame, scale: (scale * PICTURE_WIDTH) / size[0] });
  const figure = graphFigure();
  Object.assign(camera, { size, centre, scale });
  const image = new Image();
  image.src = await Plotly.toImage(figure, { width: frame[0], height: frame[1], scale: PICTURE_SCALE });
  await image.decode();
  const canvas = element("canvas");
  const pen = canvas.getContext("2d");
  const height = paintPicture(pen, image, frame); // once to measure
  Object.assign(canvas, { width: PICTURE_SCALE * frame[0], height: PICTURE_SCALE * height });
  pen.scale(PICTURE_SCALE, PICTURE_SCALE);
  pen.fillStyle = "white";
  pen.fillRect(0, 0, frame[0], height);
  paintPicture(pen, image, frame);
  canvas.toBlob((blob) => download(blob, name));
}

// Paper has no zoom, so it gets the whole graph, in a frame that fits A4 and Letter alike.
function drawForPaper() {
  const [width, height] = state.stop.picture.size;
  camera.lookAt([0, 0, width, height], [PAPER[0], Math.min(PAPER[1], Math.ceil((PAPER[0] * height) / width) + 2 * MARGIN)]);
  drawGraph();
}
