// What the reader has chosen, and what follows from it. Labels and edges go by position.
const data = JSON.parse(document.getElementById("data").textContent);
const state = { stop: data.stops[data.own], query: "", factor: null, label: null };
const byId = (id) => document.getElementById(id);
const nameOf = (label) => data.labels[label].name;
const folded = (text) => text.normalize("NFKC").toLowerCase();
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function percent(share) {
  return `${Number((100 * share).toPrecision(2))}%`;
}

function probability(p) {
  if (p === null) return "–";
  if (p < 1e-300) return "< 1e-300";
  return p < 0.001 ? p.toExponential(1).replace(".0e", "e") : String(Number(p.toPrecision(2)));
}

function relation(edge) {
  return edge.sign === 0 && edge.effect === null ? "dependent" : data.signs[edge.sign].words;
}

for (const stop of data.stops) {
  stop.factors = stop.factors.map((k, i) => ({ ...data.factors[k], number: i + 1, colour: stop.colours[i] }));
  stop.edges = stop.edges.map((k) => data.edges[k]);
  stop.rare = new Set(stop.rare);
  stop.factorOf = [];
  for (const factor of stop.factors) for (const label of factor.labels) stop.factorOf[label] = factor;
}

function matches() {
  return [...data.labels.keys()].filter((label) => folded(nameOf(label)).includes(state.query));
}

function chosenEdges() {
  const { stop, label, factor } = state;
  if (label !== null) return stop.edges.filter((edge) => edge.ends.includes(label));
  if (factor) return stop.edges.filter((edge) => stop.factorOf[edge.ends[0]] === factor);
  return stop.edges;
}

function chosenLabels() {
  if (state.label !== null) return [state.label, ...chosenEdges().flatMap((edge) => edge.ends)];
  return state.factor ? state.factor.labels : matches();
}
