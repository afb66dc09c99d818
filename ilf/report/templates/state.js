// The result, what the reader has chosen, and what follows from that. Labels go by position.
const data = JSON.parse(document.getElementById("data").textContent);
const state = { stop: data.stops[data.own], allEdges: false, query: "", factor: null, label: null, other: null };
const allLabels = [...data.labels.keys()];
const keptRows = new Map(data.pairs.kept?.map((index, row) => [index, row]));

// JSON has no infinity, which an odds ratio can be.
for (const name of ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]) {
  const revived = (x) => (x === "Infinity" ? Infinity : x);
  if (data.pairs.columns[name]) data.pairs.columns[name] = data.pairs.columns[name].map(revived);
  for (const line of [...data.lines, ...data.stops.flatMap(({ modifiers }) => modifiers.rows)]) line[name] = revived(line[name]);
}

for (const picture of data.pictures) {
  picture.nodeOf = new Map(picture.labels.map((label, k) => [label, picture.nodes[k]]));
  picture.offsetOf = new Map(picture.labels.map((label, k) => [label, picture.offsets[k]]));
}

for (const stop of data.stops) {
  const lines = (numbers) => numbers.map((k) => data.lines[k]);
  stop.factors = stop.factors.map((own, k) => ({ subgroups: [], ...data.factors[own.facts], ...own, number: k + 1 }));
  Object.assign(stop, { edges: lines(stop.edges), links: lines(stop.links), picture: data.pictures[stop.picture] });
  Object.assign(stop, { hollow: new Map(stop.hollow), factorOf: [], subgroupOf: [] });
  stop.edgeOf = new Map(stop.edges.map((edge) => [[...edge.ends].sort((a, b) => a - b).join(), edge]));
  for (const view of stop.views) view.lines = lines(view.lines);
  for (const factor of stop.factors) {
    for (const label of factor.labels) stop.factorOf[label] = factor;
    for (const subgroup of factor.subgroups) for (const label of subgroup.labels) stop.subgroupOf[label] = subgroup;
  }
}

const shownView = () => state.stop.views.at(state.allEdges ? -1 : 0);
const otherEnd = ({ ends }, label) => ends[ends[0] === label ? 1 : 0];
const lineBetween = (lines, a, b) => lines.find(({ ends }) => ends.includes(a) && ends.includes(b));
// People type "password reset" for password_reset, and "sleep trouble" for SleepTrouble.
const wordsOf = (text) => text.normalize("NFKC").toLowerCase().split(/[\s_.\-/]+/u);

// The whole name first, then its start, then the start of a word, then anywhere.
function matches() {
  const query = wordsOf(state.query).join("");
  const rank = (label) => {
    const words = wordsOf(nameOf(label));
    const name = words.join("");
    const startsWord = words.some((_, k) => words.slice(k).join("").startsWith(query));
    return [name === query, name.startsWith(query), startsWord, name.includes(query)].indexOf(true);
  };
  return allLabels.filter((label) => rank(label) >= 0).sort((a, b) => rank(a) - rank(b));
}

// The factor that holds most of these labels.
function largestPart(labels) {
  const counts = new Map();
  for (const label of labels) counts.set(state.stop.factorOf[label], (counts.get(state.stop.factorOf[label]) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0][0];
}

// Those of these edges or links that bear on the choice.
function chosenAmong(lines) {
  const { stop, label, other, factor } = state;
  if (other !== null) return chain(lines, label, other) ?? [];
  if (label !== null) return lines.filter(({ ends }) => ends.includes(label));
  return factor ? lines.filter(({ ends }) => stop.factorOf[ends[0]] === factor) : lines;
}

function chosenLabels() {
  const { label, other, factor } = state;
  if (label === null) return factor ? factor.labels : matches();
  return [label, other ?? label, ...chosenAmong(shownView().lines).flatMap(({ ends }) => ends)];
}
