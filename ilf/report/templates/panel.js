// The panel beside the graph: the chosen label, pair or factor, and what else can be chosen.
function heading(text) {
  const made = element("h3", "", text);
  made.tabIndex = -1;
  return made;
}

function patternList(label) {
  const patterns = state.stop.patterns.filter(({ labels }) => labels.includes(label));
  return patterns.slice(0, 3).map(({ text }) => paragraph(text, "pattern"));
}

function neighbours(lines, noun, label) {
  const rows = chosenAmong(lines).map((line) => {
    const other = otherEnd(line, label);
    const row = chooser("choice neighbour", { label, other }, element("b", "", nameOf(other)), element("span", "muted", evidenceOf(line)));
    row.style.setProperty("--colour", data.strokes[line.stroke].colour);
    return row;
  });
  return rows.length ? [element("h4", "", counted(rows.length, noun)), ...rows] : [];
}

function labelDetail(label) {
  const { features, auc, frequencyWords } = data.labels[label];
  const { edges, links } = state.stop;
  const factor = state.stop.factorOf[label];
  const isByLinks = shownView().lines.some(({ isLink, ends }) => isLink && factor.labels.includes(ends[0]));
  const fit = auc === null ? "" : `; ${say("label.fit", { auc: fixed(auc) })}`;
  const unjudged = allLabels.filter((other) => other !== label && !pairTest(label, other).isJudged);
  return [
    heading(nameOf(label)),
    element("p", "muted", factor.labels.length > 1 ? chooser("link", { factor }, placeOf(label)) : placeOf(label), `; ${frequencyWords}${fit}`),
    ...(isByLinks ? neighbours(links, "direct link", label) : []),
    ...neighbours(edges, "edge", label),
    ...patternList(label),
    unjudged.length > 0 && paragraph(say("label.unjudged_against", { labels: listing(unjudged.map(nameOf)) }), "open"),
    ...featureChips(features, features.length),
  ];
}

function labelSets({ sets, setsHeading }) {
  const rows = sets.map(({ on, rows, share }) => {
    const names = on.length ? element("span", "", on.join(" + ")) : element("i", "muted", "none");
    const row = element("div", "set", names, element("span", "number", share));
    row.style.setProperty("--share", share);
    row.title = counted(rows, "row");
    return row;
  });
  return [element("h4", "", setsHeading), ...rows];
}

function members(factor) {
  const rest = factor.labels.filter((label) => !state.stop.subgroupOf[label]);
  const parts = factor.subgroups.flatMap(({ name, labels }) => [element("h4", "", `Subgroup ${name}`), labelChips(labels)]);
  return [...parts, parts.length > 0 && rest.length > 0 && element("h4", "", "In no subgroup"), labelChips(rest)];
}

function factorDetail(factor) {
  return [
    heading(`Factor ${factor.number}`),
    paragraph(factor.labels.length > 1 ? counted(factor.labels.length, "label") : `1 label, ${placeOf(factor.labels[0])}`, "muted"),
    ...labelSets(factor),
    !factor.subgroups.length && element("h4", "", "Labels"),
    ...members(factor),
    ...featureChips(factor.features, factor.nFeatures),
  ];
}

function factorChoices() {
  const { factors } = state.stop;
  const choices = factors.filter(({ labels }) => labels.length > 1).flatMap((factor) => {
    const title = element("span", "", element("b", "", `Factor ${factor.number}`), `, ${counted(factor.labels.length, "label")}`);
    const names = element("span", "muted", factor.labels.slice(0, 12).map(nameOf).join(", "));
    const choice = chooser("choice factor", { factor }, title, names);
    choice.style.setProperty("--colour", factor.colour);
    return [choice, ...(factor.subgroups.length && !state.factor ? members(factor) : [])];
  });
  const lone = factors.filter(({ labels }) => labels.length === 1).map(({ labels }) => labels[0]);
  const isHollow = (label) => state.stop.hollow.has(label);
  const lists = { "On their own": lone.filter((label) => !isHollow(label)), "On their own, but not fully judged": lone.filter(isHollow) };
  for (const [words, labels] of Object.entries(lists)) {
    if (labels.length) choices.push(element("h4", "", `${words}: ${counted(labels.length, "label")}`), labelChips(labels));
  }
  return choices;
}

function drawPanel() {
  const { label, other, factor, query } = state;
  let detail = [];
  if (other !== null) detail = pairDetail(label, other);
  else if (label !== null) detail = labelDetail(label);
  else if (factor) detail = factorDetail(factor);
  fill("detail", detail);
  byId("back").hidden = !detail.length;
  fill("choices", query ? [element("h4", "", `${counted(matches().length, "label")} found`), labelChips(matches())] : factorChoices());
}
