// The graph, as plotly's traces. Positions are in points, as in the figures; a "scale" is in pixels per point.
const graph = byId("graph");
const LEAST_FONT = 9, LARGEST_FONT = 15, MOST_LINE_TIPS = 3000, CROSSBAR = 2.5, MARKED = "#e69f00";

// Plotly reads tags and entities in any text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const endsOf = ({ ends }) => ends.map((label) => state.stop.picture.nodeOf.get(label));
const middleOf = ([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

function points(name, positions, more) {
  return { name, x: positions.map((p) => p[0]), y: positions.map((p) => p[1]), mode: "markers", hoverinfo: "text", ...more };
}

function crossbar([a, b]) {
  const [x, y] = middleOf([a, b]);
  const reach = CROSSBAR / Math.hypot(b[0] - a[0], b[1] - a[1]);
  return [-reach, reach].map((step) => [x + step * (b[1] - a[1]), y - step * (b[0] - a[0])]);
}

// Lines that look alike share one trace.
function lineTraces(magnify) {
  const { lines, widths, opacities } = shownView();
  const bright = new Set(state.query && !state.factor ? [] : chosenAmong(lines));
  const traces = new Map();
  const add = (name, [a, b], { colour, dashes }, width, opacity) => {
    const dash = dashesAt(dashes, width).map((length) => `${length}px`).join() || "solid";
    const look = [name, colour, dash, width, opacity].join();
    if (!traces.has(look)) traces.set(look, { name, x: [], y: [], mode: "lines", hoverinfo: "skip", line: { color: colour, width, dash }, opacity });
    traces.get(look).x.push(a[0], b[0], null);
    traces.get(look).y.push(a[1], b[1], null);
  };
  lines.forEach((line, k) => {
    const opacity = !bright.has(line) ? 0.07 : state.label === null ? opacities[k] : 0.9;
    if (!opacities[k] && opacity < 0.9) return;
    add("lines", endsOf(line), data.strokes[line.stroke], Math.max(0.5, widths[k] * magnify), opacity);
    if (line.borderline) add("crossbars", crossbar(endsOf(line)), { colour: MUTED, dashes: [] }, magnify, opacity);
  });
  return [...traces.values()];
}

function lineTips() {
  const drawn = shownView().lines.filter((_, k) => shownView().opacities[k] || state.label !== null);
  const lines = chosenAmong(drawn).slice(0, MOST_LINE_TIPS);
  const hovertext = lines.map((line) => `<b>${plain(line.ends.map(nameOf).join(" and "))}</b><br>${evidenceOf(line).split("; ").map(plain).join("<br>")}`);
  const customdata = lines.map(({ ends: [label, other] }) => ({ label, other }));
  return points("tips", lines.map(endsOf).map(middleOf), { hovertext, customdata, marker: { size: 4, opacity: 0 } });
}

function nodeTrace(bright, magnify) {
  const { picture, hollow, factorOf } = state.stop;
  const each = (value) => picture.labels.map(value);
  const isMarked = (j) => (state.label === null ? state.query && !state.factor && bright.has(j) : j === state.label || j === state.other);
  const marker = {
    size: each((j) => 2 * data.labels[j].radius * magnify + (isMarked(j) ? 5 : 0)),
    color: each((j) => (hollow.has(j) ? "white" : factorOf[j].colour)),
    opacity: each((j) => (bright.has(j) ? 1 : 0.2)),
    line: { color: each((j) => (isMarked(j) ? MARKED : hollow.has(j) ? MUTED : "white")), width: each((j) => (isMarked(j) ? 3 : 0.8)) },
  };
  const hovertext = each((j) => `<b>${plain(nameOf(j))}</b><br>${plain(data.labels[j].frequencyWords)}<br>${placeOf(j)}`);
  return points("labels", picture.nodes, { hovertext, marker, customdata: each((label) => ({ label })) });
}

// Zoomed out, names are too large for their places. One that collides tries the other sides of its
// dot; the chosen and the commonest go first.
function nameTrace(bright, font, stretch, magnify) {
  const { labels, nodeOf, offsetOf } = state.stop.picture;
  const rank = (j) => (j === state.label || j === state.other ? 4 : 0) + (bright.has(j) ? 2 : 0) + data.labels[j].frequency;
  const [left, right] = camera.range().x;
  const height = stretch * data.fontSize * 1.1;
  const kept = [];
  for (const j of [...labels].sort((a, b) => rank(b) - rank(a))) {
    const [dotX, dotY] = nodeOf.get(j);
    const width = stretch * (data.labels[j].width + 2);
    const radius = (data.labels[j].radius * magnify) / camera.scale;
    const [across, down] = [width / 2 + radius, height / 2 + radius];
    const sides = stretch > 1 ? [[0, -down], [0, down], [across, 0], [-across, 0]] : [];
    const places = [offsetOf.get(j).map((length) => stretch * length), ...sides].map(([dx, dy]) => {
      const x = left < dotX && dotX < right ? Math.min(Math.max(dotX + dx, left + width / 2), right - width / 2) : dotX + dx;
      return { j, x, y: dotY + dy, width };
    });
    const collide = (a, b) => 2 * Math.abs(a.x - b.x) < a.width + b.width && Math.abs(a.y - b.y) < height;
    const free = places.find((place) => !kept.some((other) => collide(place, other)));
    if (free) kept.push(free);
  }
  return points("names", kept.map(({ x, y }) => [x, y]), {
    mode: "text",
    hoverinfo: "none",
    customdata: kept.map(({ j }) => ({ label: j })),
    text: kept.map(({ j }) => plain(data.labels[j].short)),
    textfont: { size: font, color: kept.map(({ j }) => (bright.has(j) ? INK : "#b4bac2")), shadow: "0 0 2px white, 0 0 2px white" },
  });
}

// Plotly finds a click by a text's anchor, so that lies in the caption's middle.
function captionTrace(panels, magnify, weight) {
  const middles = panels.map(({ box, width }) => [box[0] + 7 + (width * magnify) / camera.scale / 2, box[1] + 9]);
  return points("captions", middles, {
    mode: "text",
    hoverinfo: panels.map(({ number }) => (number ? "none" : "skip")),
    customdata: panels.map(({ number }) => ({ factor: number })),
    text: panels.map(({ caption }) => caption),
    textfont: { size: 7.5 * magnify, color: MUTED, weight },
  });
}

function graphFigure() {
  const { scale, size } = camera;
  const font = Math.min(LARGEST_FONT, Math.max(LEAST_FONT, data.fontSize * scale));
  const magnify = Math.min(scale, font / data.fontSize);
  const bright = new Set(chosenLabels());
  const { panels, subgroups } = state.stop.picture;
  const shape = ([x0, y0, width, height], fillcolor, opacity) => ({ type: "rect", layer: "below", x0, y0, x1: x0 + width, y1: y0 + height, fillcolor, opacity, line: { width: 0 } });
  const captions = [captionTrace(panels, magnify, 700), captionTrace(subgroups, magnify, 400)];
  const traces = [...lineTraces(magnify), ...captions, lineTips(), nameTrace(bright, font, font / data.fontSize / scale, magnify), nodeTrace(bright, magnify)];
  const layout = {
    width: size[0],
    height: size[1],
    margin: { l: 0, r: 0, t: 0, b: 0 },
    xaxis: { visible: false, range: camera.range().x },
    yaxis: { visible: false, range: camera.range().y },
    font: { family: "system-ui, sans-serif" },
    hoverlabel: { bgcolor: "white", bordercolor: GREY, font: { color: INK }, align: "left" },
    hovermode: "closest",
    dragmode: "pan",
    showlegend: false,
    shapes: [...panels.map(({ box, colour }) => shape(box, colour, 0.07)), ...subgroups.map(({ box }) => shape(box, "white", 1))],
  };
  return { data: traces, layout, config: { scrollZoom: false, doubleClick: false, displayModeBar: false, showTips: false } };
}

function drawGraph() {
  const figure = graphFigure();
  const nUnnamed = state.stop.picture.labels.length - figure.data.find(({ name }) => name === "names").text.length;
  byId("unnamed").textContent = nUnnamed ? say("key.unnamed", { names: counted(nUnnamed, "name") }) : "";
  return Plotly.react(graph, figure);
}
