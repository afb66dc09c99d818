// The lists beside and below the graph. Names only ever enter the page as text nodes.
const EDGES_AT_FIRST = 20;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(className, isPressed, choice, ...children) {
  const made = element("button", className, ...children);
  made.setAttribute("aria-pressed", isPressed);
  made.onclick = () => choose(isPressed ? {} : choice);
  return made;
}

function labelChips(labels) {
  const chips = labels.map((label) => button("chip", label === state.label, { label }, nameOf(label)));
  return element("div", "chips", ...chips);
}

function factorDetail(factor) {
  const isLone = factor.labels.length === 1;
  const sets = factor.sets.map(({ on, rows }) => {
    const names = on.length ? element("span", "", on.map(nameOf).join(" + ")) : element("i", "muted", "none");
    const row = element("div", "set", names, element("span", "number", percent(rows / data.rows)));
    row.style.setProperty("--share", `${(100 * rows) / data.rows}%`);
    row.title = counted(rows, "row");
    return row;
  });
  const features = factor.features.map((name) => element("span", "chip", name));
  if (factor.nFeatures > features.length) features.push(`and ${factor.nFeatures - features.length} more`);
  const verdict = state.stop.rare.has(factor.labels[0]) ? "too rare to judge" : "on its own";
  return [
    element("h3", "", `Factor ${factor.number}`),
    element("h4", "", isLone ? `1 label, ${verdict}` : counted(factor.labels.length, "label")),
    labelChips(factor.labels),
    element("h4", "", `Commonest label sets, of ${factor.nSets.toLocaleString("en")} seen`),
    ...sets,
    element("h4", "", features.length ? "Relevant features" : "No relevant feature was found"),
    element("div", "chips", ...features),
  ];
}

function factorChoices() {
  const { factors } = state.stop;
  const choices = factors.filter(({ labels }) => labels.length > 1).map((factor) => {
    const names = element("span", "muted", factor.labels.slice(0, 12).map(nameOf).join(", "));
    const title = [element("b", "", `Factor ${factor.number}`), `, ${counted(factor.labels.length, "label")}`];
    const choice = button("choice", factor === state.factor, { factor }, ...title, element("br", ""), names);
    choice.style.setProperty("--colour", factor.colour);
    return choice;
  });
  const lone = factors.filter(({ labels }) => labels.length === 1).map(({ labels }) => labels[0]);
  if (lone.length) choices.push(element("h4", "", `On their own: ${counted(lone.length, "label")}`), labelChips(lone));
  return choices;
}

function listEvidence(most) {
  const edges = chosenEdges();
  const subject = state.label !== null ? ` of ${nameOf(state.label)}` : state.factor ? ` of factor ${state.factor.number}` : "";
  byId("evidence-title").textContent = `Evidence for the ${counted(edges.length, "edge")}${subject}`;
  const rows = edges.slice(0, most).map((edge) => {
    const numbers = [edge.effect?.toFixed(2) ?? "–", probability(edge.p_value), probability(edge.p_adjusted)];
    const words = [...edge.ends.map(nameOf), relation(edge)].map((text) => element("td", "", text));
    words[2].style.color = data.signs[edge.sign].colour;
    return element("tr", "", ...words, ...numbers.map((text) => element("td", "number", text)), element("td", "muted", edge.remarks));
  });
  byId("evidence").tBodies[0].replaceChildren(...rows);
  byId("evidence").hidden = !rows.length;
  byId("more").hidden = edges.length <= most;
  byId("more").textContent = `Show more of the other ${(edges.length - most).toLocaleString("en")}`;
  byId("more").onclick = () => listEvidence(most + 500);
}

function drawLists() {
  const found = matches();
  const results = [element("h4", "", `${counted(found.length, "label")} found`), labelChips(found)];
  const isOwn = state.stop === data.stops[data.own];
  const outcome = isOwn ? [] : [element("b", "", `At alpha = ${probability(state.stop.alpha)}. `), state.stop.headline];
  byId("outcome").replaceChildren(...outcome);
  byId("detail").replaceChildren(...(state.factor ? factorDetail(state.factor) : []));
  byId("choices").replaceChildren(...(state.query ? results : factorChoices()));
  listEvidence(EDGES_AT_FIRST);
}
