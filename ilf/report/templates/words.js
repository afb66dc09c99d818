// Numbers and names as the reader sees them.
const whole = (n) => n.toLocaleString("en", { maximumSignificantDigits: 12 });
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const nameOf = (label) => data.labels[label].name;
const fixed = (x) => (x === null || x === undefined ? "–" : x.toFixed(2));
const signed = (x) => `${x < 0 ? "−" : "+"}${Math.abs(x).toFixed(2)}`;

function listed(names, most = 6) {
  if (names.length > most) return `${names.slice(0, most).join(", ")} and ${whole(names.length - most)} more`;
  return names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names.join("");
}

// Near 100%, the digits that matter are those of the remainder.
function percent(share) {
  if (share < 0.99) return `${Number((100 * share).toPrecision(2))}%`;
  return `${Number((100 - Number((100 - 100 * share).toPrecision(2))).toFixed(8))}%`;
}

function probability(p) {
  if (p === null) return "–";
  if (p < 1e-300) return "< 1e-300";
  return p < 0.001 ? p.toExponential(1).replace(".0e", "e") : String(Number(p.toPrecision(2)));
}

function oddsRatio({ odds_ratio, odds_ratio_low, odds_ratio_high }) {
  if (odds_ratio === null || odds_ratio === undefined) return "–";
  const ratio = (x) => (x === Infinity ? "∞" : whole(Number(x.toPrecision(2))));
  return `${ratio(odds_ratio)} (${ratio(odds_ratio_low)} to ${ratio(odds_ratio_high)})`;
}

function frequencyOf(label) {
  const { frequency, values, rows } = data.labels[label];
  const share = `in ${percent(frequency)} of ${rows < data.rows ? `the ${counted(rows, "row")} where it is known` : "rows"}`;
  if (!values) return share;
  return values.length > 2 ? `takes the values ${listed(values, 8)}, and is off the commonest ${share}` : `is ${values[1]}, not ${values[0]}, ${share}`;
}

function placeOf(label) {
  const { factorOf, subgroupOf, hollow } = state.stop;
  if (factorOf[label].labels.length === 1) return hollow.has(label) ? `on its own, but ${hollow.get(label)}` : "on its own";
  return `factor ${factorOf[label].number}${subgroupOf[label] ? `, subgroup ${subgroupOf[label].name}` : ""}`;
}

function testNumbers({ effect, p_adjusted }) {
  const parts = [effect !== null && `effect ${fixed(effect)}`, p_adjusted !== null && `adjusted p ${probability(p_adjusted)}`];
  return parts.filter(Boolean).join(", ");
}

function relationOf({ ends, stroke }) {
  return data.strokes[stroke][ends.some((label) => data.labels[label].values) ? "words" : "onOffWords"];
}

// An edge or a link in a few words.
function evidenceOf(line) {
  return [relationOf(line), testNumbers(line), line.remarks].filter(Boolean).join("; ");
}
