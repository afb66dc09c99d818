// The address holds the reader's choices, so that a view can be bookmarked or sent on.
// Back undoes a step: a choice, or one run of typing or sliding. Reading the address is no step.
let lastStep = null;

function writeAddress(step) {
  const { stop, allEdges, query, factor, label, other } = state;
  const fields = {
    alpha: stop === data.stops[data.own] ? null : stop.alpha,
    edges: allEdges ? "all" : null,
    find: query || null,
    factor: label === null && factor ? factor.number : null,
    label: label === null ? null : nameOf(label),
    other: other === null ? null : nameOf(other),
  };
  const text = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== null)).toString();
  const isNewStep = step !== null && (step === "choice" || step !== lastStep);
  lastStep = step;
  if (text === location.hash.slice(1)) return;
  history[isNewStep ? "pushState" : "replaceState"](null, "", `${location.href.split("#")[0]}#${text}`);
}

// What the address names and this result lacks is passed over.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [label, other] = ["label", "other"].map((field) => allLabels.find((j) => nameOf(j) === fields.get(field)));
  state.stop = data.stops.find(({ alpha }) => alpha === Number(fields.get("alpha"))) ?? data.stops[data.own];
  state.allEdges = fields.get("edges") === "all";
  state.query = byId("search").value = fields.get("find") ?? "";
  return choose({ label, other, factor: state.stop.factors[fields.get("factor") - 1] }, { step: null });
}
