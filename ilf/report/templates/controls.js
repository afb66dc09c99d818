// Every change goes through `choose`, which redraws the page from the state.
const slider = byId("alpha");

function choose({ label = null, factor = null }) {
  state.label = label;
  state.factor = label === null ? factor : state.stop.factorOf[label];
  if (slider) {
    const { alpha, factors, edges } = state.stop;
    const counts = `${counted(factors.length, "factor")}, ${counted(edges.length, "edge")}`;
    const remark = state.stop === data.stops[data.own] ? " (as run)" : "";
    byId("alpha-value").textContent = `alpha = ${probability(alpha)}${remark}: ${counts}`;
    slider.setAttribute("aria-valuetext", String(state.stop.alpha));
  }
  drawLists();
  document.querySelector("aside").scrollTop = 0;
  lookAtChoice();
  return drawGraph();
}

byId("search").oninput = ({ target }) => {
  state.query = folded(target.value.trim());
  const found = matches();
  choose(state.query && found.length === 1 ? { label: found[0] } : {});
};

byId("search").onkeydown = ({ key }) => {
  if (key !== "Enter" || !state.query) return;
  const found = matches();
  choose({ label: found.find((label) => folded(nameOf(label)) === state.query) ?? found[0] });
};

slider?.addEventListener("input", () => {
  const { label, factor } = state;
  state.stop = data.stops[slider.value];
  choose({ label, factor: factor && state.stop.factorOf[factor.labels[0]] });
});

byId("show-all").onclick = () => {
  byId("search").value = state.query = "";
  choose({});
};

window.onresize = () => {
  lookAtChoice();
  drawGraph();
};

choose({}).then(() => {
  graph.on("plotly_click", ({ points: [point] }) => {
    const label = { labels: point.pointIndex, names: point.customdata }[point.data.name];
    if (label !== undefined) choose(label === state.label ? {} : { label });
  });
  graph.on("plotly_relayout", () => {
    view = { x: graph.layout.xaxis.range, y: graph.layout.yaxis.range };
    drawGraph();
  });
});
