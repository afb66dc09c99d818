// The graph. Positions are in points, as in the figures; a "scale" is in pixels per point.
const graph = byId("graph");
const LEAST_FONT = 8, LARGEST_FONT = 15, MOST_EDGE_TIPS = 3000;
const DASHES = { "1": "solid", "-1": "6px,3px", "0": "7px,2px,2px,2px", block: "2px,3px" };
let view = null;

// Plotly reads tags and entities in any text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function viewAround([left, top, width, height]) {
  const fit = Math.min(graph.clientWidth / (width + 16), graph.clientHeight / (height + 16), 2.4);
  const [halfWidth, halfHeight] = [graph.clientWidth / fit / 2, graph.clientHeight / fit / 2];
  const [x, y] = [left + width / 2, top + height / 2];
  return { x: [x - halfWidth, x + halfWidth], y: [y + halfHeight, y - halfHeight] };
}

function lookAtChoice() {
  const { stop, factor, label } = state;
  let box = [0, 0, ...stop.size];
  if (factor) {
    box = (stop.panels.find((panel) => panel.number === factor.number) ?? stop.panels.at(-1)).box;
  }
  if (label !== null && factor.labels.length > 30) {
    const [xs, ys] = [0, 1].map((axis) => chosenLabels().map((j) => stop.nodes[j][axis]));
    const [left, top] = [Math.min(...xs) - 70, Math.min(...ys) - 30];
    box = [left, top, Math.max(...xs) + 70 - left, Math.max(...ys) + 30 - top];
  }
  view = viewAround(box);
}

function edgeTraces(magnify) {
  const bright = new Set(state.query && !state.factor ? [] : chosenEdges());
  const least = state.label === null ? state.stop.leastOpacity : 1;
  const traces = new Map();
  for (const edge of state.stop.edges) {
    const width = Math.round(2 * edge.width) / 2;
    const opacity = bright.has(edge) ? Math.min(0.85, least + 0.5 * (width - 0.5)) : 0.07;
    const dash = DASHES[edge.kind === "block" ? "block" : edge.sign];
    const key = [edge.sign, dash, width, opacity].join();
    if (!traces.has(key)) {
      const line = { color: data.signs[edge.sign].colour, width: width * magnify, dash };
      traces.set(key, { name: "edges", x: [], y: [], mode: "lines", hoverinfo: "skip", line, opacity });
    }
    const [a, b] = edge.ends.map((label) => state.stop.nodes[label]);
    traces.get(key).x.push(a[0], b[0], null);
    traces.get(key).y.push(a[1], b[1], null);
  }
  return [...traces.values()];
}

function points(name, positions, more) {
  return { name, x: positions.map((p) => p[0]), y: positions.map((p) => p[1]), mode: "markers", hoverinfo: "text", ...more };
}

function edgeTips() {
  const edges = chosenEdges().slice(0, MOST_EDGE_TIPS);
  const middles = edges.map(({ ends }) => [0, 1].map((axis) => (state.stop.nodes[ends[0]][axis] + state.stop.nodes[ends[1]][axis]) / 2));
  const hovertext = edges.map((edge) => {
    const effect = edge.effect === null ? "" : `effect ${edge.effect.toFixed(2)}, `;
    const test = edge.p_adjusted === null ? edge.remarks : `${effect}adjusted p ${probability(edge.p_adjusted)}`;
    return `<b>${plain(edge.ends.map(nameOf).join(" and "))}</b><br>${relation(edge)}<br>${plain(test)}`;
  });
  return points("tips", middles, { hovertext, marker: { size: 4, opacity: 0 } });
}

function nodeTrace(bright, magnify) {
  const { stop } = state;
  const each = (value) => data.labels.map((label, j) => value(j, label));
  const hovertext = each((j, { name, frequency }) => {
    const factor = stop.factorOf[j];
    const place = factor.labels.length > 1 ? `factor ${factor.number}` : stop.rare.has(j) ? "too rare to judge" : "on its own";
    return `<b>${plain(name)}</b><br>in ${percent(frequency)} of rows<br>${place}`;
  });
  const isMarked = (j) => (state.label === null ? state.query && !state.factor && bright.has(j) : j === state.label);
  const marker = {
    size: each((j, { radius }) => 2 * radius * magnify + (isMarked(j) ? 5 : 0)),
    color: each((j) => (stop.rare.has(j) ? "white" : stop.factorOf[j].colour)),
    opacity: each((j) => (bright.has(j) ? 1 : 0.2)),
    line: {
      color: each((j) => (isMarked(j) ? "#e69f00" : stop.rare.has(j) ? "#5b6470" : "white")),
      width: each((j) => (isMarked(j) ? 3 : 0.8)),
    },
  };
  return points("labels", stop.nodes, { hovertext, marker });
}

// Zoomed out, names are too large for their places: keep the chosen and the commonest that fit.
function nameTrace(bright, font, stretch) {
  const rank = (j) => (j === state.label ? 4 : 0) + (bright.has(j) ? 2 : 0) + data.labels[j].frequency;
  const kept = [];
  for (const j of [...data.labels.keys()].sort((a, b) => rank(b) - rank(a))) {
    const [x, y] = [0, 1].map((axis) => state.stop.nodes[j][axis] + stretch * state.stop.offsets[j][axis]);
    const [width, height] = [stretch * (data.labels[j].width + 2), stretch * data.fontSize * 1.1];
    const collides = (other) => 2 * Math.abs(other.x - x) < other.width + width && Math.abs(other.y - y) < height;
    if (!kept.some(collides)) kept.push({ j, x, y, width });
  }
  return points("names", kept.map(({ x, y }) => [x, y]), {
    mode: "text",
    hoverinfo: "none",
    customdata: kept.map(({ j }) => j),
    text: kept.map(({ j }) => plain(data.labels[j].short)),
    textfont: { size: font, color: kept.map(({ j }) => (bright.has(j) ? "#1f2328" : "#b4bac2")) },
  });
}

function drawGraph() {
  const scale = graph.clientWidth / (view.x[1] - view.x[0]);
  const font = Math.min(LARGEST_FONT, Math.max(LEAST_FONT, data.fontSize * scale));
  const magnify = Math.min(scale, font / data.fontSize);
  const bright = new Set(chosenLabels());
  const { panels } = state.stop;
  const captions = points("captions", panels.map(({ box }) => [box[0] + 6, box[1] + 9]), {
    mode: "text",
    hoverinfo: "skip",
    text: panels.map(({ caption }) => caption),
    textposition: "middle right",
    textfont: { size: 7.5 * magnify, color: "#5b6470", weight: 700 },
  });
  const shapes = panels.map(({ colour, box: [x0, y0, width, height] }) => (
    { type: "rect", layer: "below", x0, y0, x1: x0 + width, y1: y0 + height, fillcolor: colour, opacity: 0.07, line: { width: 0 } }
  ));
  const names = nameTrace(bright, font, font / data.fontSize / scale);
  const traces = [...edgeTraces(magnify), captions, edgeTips(), names, nodeTrace(bright, magnify)];
  const layout = {
    width: graph.clientWidth,
    height: graph.clientHeight,
    margin: { l: 0, r: 0, t: 0, b: 0 },
    xaxis: { visible: false, range: [...view.x] },
    yaxis: { visible: false, range: [...view.y] },
    font: { family: "system-ui, sans-serif" },
    hoverlabel: { bgcolor: "white", bordercolor: "#98a1ac", font: { color: "#1f2328" }, align: "left" },
    hovermode: "closest",
    dragmode: "pan",
    showlegend: false,
    shapes,
  };
  return Plotly.react(graph, traces, layout, {
    scrollZoom: true,
    doubleClick: false,
    displaylogo: false,
    showSendToCloud: false,
    displayModeBar: true,
    modeBarButtons: [["zoomIn2d", "zoomOut2d", "toImage"]],
    toImageButtonOptions: { filename: "label-factors", scale: 3 },
  });
}
