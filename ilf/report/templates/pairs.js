// Why any two labels are together or apart: the steps and the sentences of describe/pairs.py.
const MOST_ON_THE_WAY = 20, MOST_SHARED_FEATURES = 5, EDGE_LENGTH = 1000, LEAST_EFFECT = 1e-6;

// A pair's row of `d.pairs`, at the slider's level.
function pairTest(a, b) {
  const ends = [Math.min(a, b), Math.max(a, b)];
  const index = (ends[0] * (2 * data.labels.length - ends[0] - 3)) / 2 + ends[1] - 1;
  const { kept, columns, unjudged, reasons } = data.pairs;
  const row = kept ? keptRows.get(index) : index;
  const reason = reasons[unjudged[index]];
  const test = { ends, reason, isKept: row !== undefined, isJudged: !reason || state.stop.edgeOf.has(ends.join()) };
  for (const [name, values] of Object.entries(columns)) test[name] = values[row] ?? null;
  if (state.stop !== data.stops[data.own]) test.stability = null;
  return test;
}

// The best chain of lines between two labels, or null, by Dijkstra's algorithm. As in `explain`,
// that is the fewest edges and of those the strongest, or the direct links whose effects have the largest product.
function chain(lines, from, to) {
  const lengthOf = ({ isLink, effect }) => (isLink ? 0 : EDGE_LENGTH) - Math.log(Math.max(effect, LEAST_EFFECT));
  const linesOf = allLabels.map(() => []);
  for (const line of lines) for (const end of line.ends) linesOf[end].push(line);
  const open = new Map([[from, { length: 0, steps: [] }]]);
  const settled = new Set();
  while (open.size) {
    const [label, { length, steps }] = [...open].reduce((best, next) => (next[1].length < best[1].length ? next : best));
    if (label === to) return steps;
    open.delete(label);
    settled.add(label);
    for (const line of linesOf[label]) {
      const [next, longer] = [otherEnd(line, label), length + lengthOf(line)];
      if (!settled.has(next) && longer < (open.get(next)?.length ?? Infinity)) open.set(next, { length: longer, steps: [...steps, line] });
    }
  }
  return null;
}

function namesOnTheWay(steps, label) {
  return steps.slice(0, -1).map((line) => quoted((label = otherEnd(line, label))));
}

function stepTexts(steps, label) {
  return steps.map((edge) => {
    const text = edge.texts[edge.ends.indexOf(label)];
    label = otherEnd(edge, label);
    return text;
  });
}

function whyTogether(a, b) {
  const steps = chain(state.stop.edges, a, b);
  const between = namesOnTheWay(steps, a);
  const verdict = say(between.length ? "pair.together_through" : "pair.together", { a: quoted(a), b: quoted(b), labels: listing(between, MOST_ON_THE_WAY) });
  return [
    paragraph(verdict, "verdict"),
    element("ul", "", ...items(stepTexts(steps, a))),
    !state.stop.lacks && (between.length > 0 || !steps[0].isOfTriple) && paragraph(wayOfLinks(a, b)),
    (between.length > 0 || steps[0].kind === "block") && paragraph(ownTest(pairTest(a, b))),
  ];
}

function wayOfLinks(a, b) {
  const { links, patterns, alphaText } = state.stop;
  const link = lineBetween(links, a, b);
  if (link) return link.texts[link.ends.indexOf(a)];
  const between = namesOnTheWay(chain(links, a, b) ?? [], a);
  const shareTendency = patterns.some(({ kind, labels }) => kind === "shared_tendency" && labels.includes(a) && labels.includes(b));
  let key = between.length ? "way.through" : "way.spread";
  if (shareTendency) key = between.length ? "way.tendency_through" : "way.tendency";
  return say(key, { alpha: alphaText, labels: between.join(", then ") });
}

function whyApart(a, b) {
  const test = pairTest(a, b);
  const rare = [a, b].filter((label) => state.stop.tooRare.includes(label));
  const isOpen = rare.length > 0 || !test.isJudged;
  const verdict = paragraph(say(isOpen ? "pair.open" : "pair.apart", { a: quoted(a), b: quoted(b) }), isOpen ? "verdict open" : "verdict");
  if (rare.length) return [verdict, paragraph(say("pair.too_rare", { labels: listing(rare.map(quoted)) }))];
  const mayRemain = ["test.lead", "test.nothing"].includes(outcomeOf(test)) && !data.isExact;
  return [verdict, paragraph(ownTest(test)), mayRemain && paragraph(say("pair.may_remain", { rows: counted(test.n_rows, "row") }))];
}

function ownTest(test) {
  if (!test.isKept) return say("test.not_in_page", { n: data.pairs.kept.length });
  if (!test.isJudged) return say("test.not_judged", { reason: say(test.reason, { n_both: test.n_rows, n_rows: data.rows }) });
  return say(outcomeOf(test), { condition: data.condition, numbers: numbersText(test), alpha: state.stop.alphaText, min_effect: data.minEffect });
}

function outcomeOf(test) {
  if (!test.isJudged) return "test.not_judged";
  if (!has(test, "p_value")) return "test.not_made";
  if (test.p_adjusted <= state.stop.alpha) return "test.small_effect";
  if (test.p_adjusted <= data.leadAlpha) return "test.strict_level";
  if (lineBetween(state.stop.links, ...test.ends)) return "test.only_link";
  return test.p_value < data.leadAlpha ? "test.lead" : "test.nothing";
}

function ratioSentence(test, ends) {
  const hasSteps = (label) => data.labels[label].nValues > 2;
  const isTurned = test.per_step && !hasSteps(ends[0]);
  const [a, b] = (isTurned ? [ends[1], ends[0]] : ends).map((label) => data.labels[label].onName);
  let key = "size.ratio";
  if (test.per_step) key = ends.every(hasSteps) ? "size.steps_of_both" : "size.steps_of_one";
  return say(key, { a, b, condition: data.given.alone, size: sizeText(test) });
}

function sizesOf(test, ends) {
  const modifiers = state.stop.modifiers.sentences.filter((found) => found.ends.every((label) => ends.includes(label)));
  const values = state.stop.edgeOf.has(test.ends.join()) && data.crosstabs && crosstabOf(...ends);
  return [
    ...(has(test, "odds_ratio") ? [ratioSentence(test, ends), ...ends.map((label) => data.labels[label].step)] : []),
    has(test, "observed") && has(test, "expected") && say("size.counts", { rows: counted(Math.round(test.observed), data.rowNoun), expected: countText(test.expected) }),
    ...modifiers.map(({ text }) => text),
    ...(values ? values.texts : []),
  ];
}

function withoutFeatures(test, a, b) {
  const [first, second] = [data.labels[a], data.labels[b]];
  const shared = first.quotedFeatures.filter((name) => second.quotedFeatures.includes(name));
  return [
    first.isOrdered && second.isOrdered && has(test, "correlation") && say(first.isCut || second.isCut ? "pair.correlation_of_ranges" : "pair.correlation", { correlation: signed(test.correlation) }),
    shared.length > 0 && say("pair.shared_features", { features: listing(shared, MOST_SHARED_FEATURES) }),
  ];
}

function patternsOf(a, b) {
  const isAbout = ({ kind, label, labels }) => kind !== "shared_tendency" && labels.includes(a) && labels.includes(b) && [null, a, b].includes(label);
  return state.stop.patterns.filter(isAbout).map(({ text }) => paragraph(text, "pattern"));
}

function pairDetail(a, b) {
  const why = state.stop.factorOf[a] === state.stop.factorOf[b] ? whyTogether : whyApart;
  const test = pairTest(a, b);
  const facts = test.isJudged ? [...sizesOf(test, [a, b]), ...withoutFeatures(test, a, b)] : [];
  return [heading(`${nameOf(a)} and ${nameOf(b)}`), ...why(a, b), ...(test.isJudged ? crosstabDetail(a, b) : []), ...facts.map((text) => paragraph(text)), ...patternsOf(a, b)];
}
