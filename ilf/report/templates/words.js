// The sentences come from Python's table. Numbers are written as in describe/wording.py.
function say(key, fields = {}) {
  return data.sentences[key].replace(/\{(given\.)?(\w+)\}/g, (_, isGiven, name) => {
    const value = (isGiven ? data.given : fields)[name];
    return typeof value === "number" ? whole(value) : value;
  });
}

const has = (row, name) => row[name] !== null && row[name] !== undefined;
const whole = (n) => n.toLocaleString("en", { maximumFractionDigits: 0 });
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const nameOf = (label) => data.labels[label].name;
const quoted = (label) => data.labels[label].quoted;
const fixed = (x) => x.toFixed(2);
const signed = (x) => `${x < 0 ? "-" : "+"}${fixed(Math.abs(x))}`;
const roughPercent = (share) => `${(100 * (share < 1 ? Math.min(share, 0.99) : 1)).toFixed(0)}%`;
const countText = (count) => (count < 9.95 ? twoDigits(count) : whole(count));
const probability = (p) => (p < 1e-300 ? "< 1e-300" : twoDigits(p));
const pText = (p, name) => `${name} ${p < 1e-300 ? "" : "= "}${probability(p)}`;

function listing(names, most = 8) {
  const shown = names.slice(0, most).join(", ");
  return names.length > most ? `${shown} and ${whole(names.length - most)} more` : shown;
}

// Python's format ".2g", below 100.
function twoDigits(x) {
  const [digits, power] = x.toExponential(1).split("e").map(Number);
  return power < -4 ? `${digits}e-${String(-power).padStart(2, "0")}` : String(Number(x.toPrecision(2)));
}

function ratioText(ratio) {
  if (ratio === Infinity) return "infinity";
  if (ratio < 0.0995) return twoDigits(ratio);
  if (ratio < 9.995) return ratio.toFixed(2);
  return ratio < 99.95 ? ratio.toFixed(1) : whole(ratio);
}

function sizeText(row, key = "size.interval") {
  const fields = { ratio: ratioText(row.odds_ratio), low: ratioText(row.odds_ratio_low), high: ratioText(row.odds_ratio_high) };
  if (row.odds_ratio === Infinity) return say("size.at_least", fields);
  return say(row.odds_ratio === 0 ? "size.at_most" : key, fields);
}

function numbersText(test) {
  return [
    has(test, "p_value") && `${pText(test.p_value, "p")}, ${pText(test.p_adjusted, "adjusted p")}`,
    has(test, "effect") && say("numbers.effect", { effect: fixed(test.effect) }),
    has(test, "stability") && say(data.stabilityKey, { share: roughPercent(test.stability) }),
  ].filter(Boolean).join(", ");
}

function placeOf(label) {
  const { factorOf, subgroupOf, hollow } = state.stop;
  if (factorOf[label].labels.length === 1) return say(hollow.has(label) ? "label.lone_but" : "label.lone", { doubt: hollow.get(label) });
  return say(subgroupOf[label] ? "label.in_subgroup" : "label.in_factor", { number: factorOf[label].number, subgroup: subgroupOf[label]?.name });
}

function relationOf({ ends, stroke }) {
  const areOnOff = ends.every((label) => data.labels[label].isOnOff);
  return say(`relation.${areOnOff ? stroke : ({ more: "rise", less: "fall" }[stroke] ?? stroke)}`);
}

// An edge or a link in a few words.
function evidenceOf(line) {
  const effect = has(line, "effect") && say("numbers.effect", { effect: fixed(line.effect) });
  const numbers = [effect, has(line, "p_adjusted") && pText(line.p_adjusted, "adjusted p")].filter(Boolean).join(", ");
  return [relationOf(line), numbers, line.remarks].filter(Boolean).join("; ");
}
