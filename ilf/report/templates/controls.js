// Every change goes through `redraw`, which makes the page anew from the state.
const slider = byId("alpha");
const [firstMenu, secondMenu] = [byId("first-label"), byId("second-label")];
let chosenMembers = null; // the chosen factor's labels, at the level where it was chosen

function redraw(step) {
  const { stop, label, other } = state;
  state.factor = label !== null ? stop.factorOf[label] : chosenMembers && largestPart(chosenMembers);
  if (slider) slider.value = data.stops.indexOf(stop);
  byId("all-edges").checked = state.allEdges;
  byId("all-edges").parentElement.hidden = stop.views.length === 1;
  [firstMenu.value, secondMenu.value] = [label ?? "", other ?? ""];
  // The arrow keys step over a disabled option, where a label paired with itself would stop them.
  for (const option of firstMenu.options) option.disabled = option.value === String(other);
  for (const option of secondMenu.options) option.disabled = option.value === String(label);
  keepingFocus(() => [drawSummary, drawPanel, drawKey, drawTrees, drawTables].forEach((draw) => draw()));
  const drawn = lookAtChoice();
  writeAddress(step);
  return drawn;
}

function choose({ label = null, other = null, factor = null }, { reveal = false, step = "choice" } = {}) {
  if (label === null) [label, other] = [other, null];
  Object.assign(state, { label, other: other === label ? null : other });
  chosenMembers = label === null && factor ? factor.labels : null;
  const drawn = redraw(step);
  byId("panel").scrollTop = 0;
  if (reveal && state.factor) revealDetail();
  return drawn;
}

// Scroll only if the start of the answer is off the screen.
function revealDetail() {
  const { top, height } = byId("detail").getBoundingClientRect();
  if (top >= byId("back").offsetHeight && top + Math.min(height, 220) <= innerHeight) return;
  graph.scrollIntoView({ block: "start" });
  byId("detail").querySelector("h3").focus({ preventScroll: true });
}

function showAll() {
  byId("search").value = state.query = "";
  choose({});
}

byId("search").oninput = ({ target }) => {
  state.query = target.value.trim();
  const found = matches();
  choose(state.query && found.length === 1 ? { label: found[0] } : {}, { step: "search" });
};

byId("search").onkeydown = ({ key }) => {
  if (key === "Enter" && state.query) choose({ label: matches()[0] }, { reveal: true });
};

const byName = new Intl.Collator(undefined, { numeric: true });
for (const menu of [firstMenu, secondMenu]) {
  const labels = [...allLabels].sort((a, b) => byName.compare(nameOf(a), nameOf(b)));
  menu.append(...labels.map((label) => new Option(data.labels[label].short, label)));
  menu.onchange = () => {
    const [label, other] = [firstMenu, secondMenu].map(({ value }) => (value === "" ? null : Number(value)));
    choose({ label, other }, { step: menu.id });
  };
}

// The words above may grow or shrink, and the slider must stay under the reader's hand.
slider?.addEventListener("input", () => {
  const before = slider.getBoundingClientRect().top;
  state.stop = data.stops[slider.value];
  redraw("level");
  scrollBy(0, slider.getBoundingClientRect().top - before);
});

byId("all-edges").onchange = ({ target }) => {
  state.allEdges = target.checked;
  redraw("choice");
};

byId("show-all").onclick = byId("back").onclick = showAll;
byId("save-picture").onclick = savePicture;
addEventListener("keydown", ({ key }) => key === "Escape" && showAll());
addEventListener("hashchange", readAddress);
addEventListener("beforeprint", drawForPaper);
addEventListener("afterprint", lookAtChoice);
// A phone resizes its window as the address bar hides, which must not undo a zoom.
addEventListener("resize", () => {
  fitFrame();
  const isSame = graph.clientWidth === camera.size[0] && graph.clientHeight === camera.size[1];
  if (!isSame && !matchMedia("print").matches) lookAtChoice();
});

fitFrame();
readAddress().then(() => {
  listenToGestures();
  graph.on("plotly_click", ({ points: [{ customdata: choice }], event }) => {
    if ("factor" in choice) {
      const factor = state.stop.factors[choice.factor - 1] ?? null;
      return choose(factor === state.factor && state.label === null ? {} : { factor }, { reveal: true });
    }
    if (event.shiftKey && state.label !== null) choice = { label: state.label, other: choice.label };
    const isChosen = choice.label === state.label && (choice.other ?? null) === state.other;
    return choose(isChosen ? {} : choice, { reveal: true });
  });
});
