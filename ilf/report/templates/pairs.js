// Why any two labels are together or apart.
function pairTest(a, b) {
  const [low, high] = [Math.min(a, b), Math.max(a, b)];
  const index = (low * (2 * data.labels.length - low - 3)) / 2 + high - 1;
  const { kept, columns, unjudged } = data.pairs;
  const row = kept ? kept.indexOf(index) : index;
  const test = { isKept: row >= 0, isJudged: !((parseInt(unjudged[index >> 2], 16) << index % 4) & 8) };
  for (const [name, values] of Object.entries(columns)) test[name] = values[row] === "Infinity" ? Infinity : (values[row] ?? null);
  return test;
}

// The best chain of lines between two labels, or null, by Dijkstra's algorithm. As in `explain`,
// that is the fewest edges, or the direct links whose effects have the largest product.
function chain(lines, from, to) {
  const lengthOf = ({ isLink, effect }) => (isLink ? -Math.log(Math.max(effect, 1e-6)) : 1);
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
  return listed(steps.slice(0, -1).map((line) => nameOf((label = otherEnd(line, label)))), 12);
}

function whyTogether(a, b) {
  const { edges, links, lacks, factorOf } = state.stop;
  const [steps, direct] = [chain(edges, a, b), chain(links, a, b)];
  const stepText = (line) => `${steps.length > 1 ? `${line.ends.map(nameOf).join(" and ")}: ` : "Their edge: "}${evidenceOf(line)}.`;
  let directness = "No direct link, nor a chain of them, was found: the other labels together account for their dependence.";
  if (direct?.length === 1) directness = `Direct: they still depend once the other labels are known (${testNumbers(direct[0]) || direct[0].remarks}).`;
  if (direct?.length > 1) directness = `No direct link was found: they are linked through ${namesOnTheWay(direct, a)}.`;
  const way = steps.length > 1 ? `, by a chain of edges through ${namesOnTheWay(steps, a)}` : "";
  return [
    paragraph(`Together in factor ${factorOf[a].number}${way}.`, "verdict"),
    element("ul", "", ...items(steps.map(stepText))),
    !lacks && paragraph(directness),
    (steps.length > 1 || steps[0].kind === "block") && paragraph(ownTest(pairTest(a, b))),
  ];
}

const isTooWeak = ({ p_adjusted, effect }) => effect !== null && effect < data.minEffect && p_adjusted <= state.stop.alpha;

function ownTest(test) {
  const { alpha } = state.stop;
  if (!test.isJudged) {
    const rows = (test.n_rows ?? data.rows) === data.rows ? "" : ` Both are known in ${whole(test.n_rows)} of the ${counted(data.rows, "row")}.`;
    return `Too few rows show both of them varying for their own test to judge.${rows} This does not show independence.`;
  }
  if (!test.isKept) return `The page holds the ${whole(data.pairs.kept.length)} tests with the smallest p-values, and theirs is not among them.`;
  if (test.p_value === null) return "They had no test of their own.";
  if (isTooWeak(test)) return `They are dependent (${testNumbers(test)}), but the effect is below min_effect = ${data.minEffect}.`;
  const others = data.givenLabels ? " and the other labels" : "";
  return `Their own test found no dependence ${data.given}${others} (p ${probability(test.p_value)}, ${testNumbers(test)}; alpha = ${probability(alpha)}).`;
}

function whyApart(a, b) {
  const test = pairTest(a, b);
  const rare = isTooWeak(test) ? [] : [a, b].filter((label) => state.stop.tooRare.includes(label));
  const isOpen = !test.isJudged || rare.length > 0;
  return [
    paragraph(isOpen ? "Could not judge: they may be apart only for want of rows." : "Apart: no chain of edges joins them.", isOpen ? "verdict open" : "verdict"),
    paragraph(rare.length ? `Too rare to judge: ${listed(rare.map(nameOf))}. This does not show independence.` : ownTest(test)),
    !isOpen && !data.isExact && !isTooWeak(test) && paragraph(`Dependence too weak to show in ${counted(test.n_rows ?? data.rows, "row")} may remain.`),
  ];
}

function pairFacts(a, b) {
  const test = pairTest(a, b);
  const has = (name) => test[name] !== null && test[name] !== undefined;
  const shared = data.labels[a].features.filter((name) => data.labels[b].features.includes(name));
  const facts = [
    test.isJudged && has("odds_ratio") && [`Odds ratio ${data.given}, with its 95% interval`, oddsRatio(test)],
    has("observed") && ["Rows with both", `${whole(test.observed)}, where ${whole(test.expected)} were expected`],
    test.isJudged && has("n_rows") && test.n_rows < data.rows && ["Rows where both are known", whole(test.n_rows)],
    test.isJudged && has("correlation") && ["Correlation, features ignored", signed(test.correlation)],
    has("stability") && state.stop === data.stops[data.own] && ["Resamples with both in one factor", percent(test.stability)],
    shared.length > 0 && ["Features relevant to both", listed(shared, 5)],
  ];
  return element("dl", "facts", ...facts.filter(Boolean).flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

function pairDetail(a, b) {
  const why = state.stop.factorOf[a] === state.stop.factorOf[b] ? whyTogether : whyApart;
  return [heading(`${nameOf(a)} and ${nameOf(b)}`), ...why(a, b), ...patternList([a, b]), pairFacts(a, b)];
}
