// The tables below the graph. Each can be saved whole, as CSV.
const ROWS_AT_FIRST = 10, MORE_ROWS = 500;

// A column has a heading, a cell for each row, and its fields in a saved file.
const numbers = (title, name, format) => ({ title, isNumber: true, cell: (row) => (has(row, name) ? format(row[name], row) : "–"), fields: [name] });
const words = (title, name) => ({ title, cell: (row) => row[name], fields: [name] });
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function coloured(text, colour) {
  const made = element("span", "", text);
  made.style.color = colour;
  return made;
}

function lineRow(line) {
  const [relation, { colour }] = [relationOf(line), data.strokes[line.stroke]];
  // The sizes of a pair say nothing of an edge between groups.
  const blank = line.kind === "block" ? { odds_ratio: null, odds_ratio_low: null, odds_ratio_high: null, observed: null, expected: null } : {};
  return { ...line, ...blank, ...named(line), relation, colour };
}

function ratioColumn(given) {
  const text = (_, row) => {
    const size = sizeText(row, "size.short");
    return row.per_step ? say("size.per_step", { size }) : size;
  };
  return { ...numbers(`Odds ratio (95%), ${given}`, "odds_ratio", text), fields: ["odds_ratio", "odds_ratio_low", "odds_ratio_high", "per_step"] };
}

const pairColumn = { title: "Labels", cell: (row) => chooser("link", row.choice, `${row.source} and ${row.target}`), fields: ["source", "target"] };
const named = ({ ends: [label, other] }) => ({ source: nameOf(label), target: nameOf(other), choice: { label, other } });

// A column of numbers is left out if no row has one.
function lineColumns(rows, given) {
  const any = (name) => rows.some((row) => has(row, name));
  return [
    pairColumn,
    { title: "Dependence", cell: (row) => coloured(row.relation, row.colour), fields: ["relation"] },
    numbers("Effect", "effect", fixed),
    any("odds_ratio") && ratioColumn(given),
    any("observed") && numbers(`${capitalised(data.rowNoun)}s with both`, "observed", whole),
    any("expected") && numbers("Expected", "expected", countText),
    rows.some((row) => has(row, "n_rows") && row.n_rows < data.rows) && numbers("Rows known", "n_rows", whole),
    numbers("p", "p_value", probability),
    numbers("Adjusted p", "p_adjusted", probability),
    any("stability") && numbers(capitalised(say(data.stabilityKey, { share: "this share" })), "stability", roughPercent),
    words("Remarks", "remarks"),
  ].filter(Boolean);
}

function labelColumns() {
  const any = (name) => data.labels.some((label) => label[name] !== null);
  return [
    { title: "Label", cell: ({ label, name }) => chooser("link", { label }, name), fields: ["name"] },
    words("Place", "place"),
    numbers(data.labels.some(({ nValues }) => nValues > 2) ? "On, or off its commonest value" : "Share of rows", "frequency", (_, { share }) => share),
    data.labels.some(({ rows }) => rows < data.rows) && numbers("Rows known", "rows", whole),
    any("auc") && numbers("AUC", "auc", fixed),
    any("explained") && numbers("Explained", "explained", fixed),
  ].filter(Boolean);
}

function drawTable(id, title, subject, columns, rows, most = ROWS_AT_FIRST) {
  const part = byId(id);
  // On a phone a row is a card, whose cells bring their own headings.
  const cell = (tag, column, content) => {
    const made = element(tag, column.isNumber ? "number" : "", content);
    made.dataset.title = column.title;
    return made;
  };
  const line = (tag, content) => element("tr", "", ...columns.map((column) => cell(tag, column, content(column))));
  part.hidden = !rows.length;
  part.querySelector("h2").textContent = title + subject;
  part.querySelector("thead").replaceChildren(line("th", (column) => column.title));
  part.querySelector("tbody").replaceChildren(...rows.slice(0, most).map((row) => line("td", (column) => column.cell(row))));
  part.querySelector(".left-out").textContent = rows.length > most ? `The first ${whole(most)} of ${whole(rows.length)}.` : "";
  part.querySelector(".more").hidden = rows.length <= most;
  part.querySelector(".more").onclick = () => {
    drawTable(id, title, subject, columns, rows, most + MORE_ROWS);
    part.querySelectorAll("tbody button")[most].focus();
  };
  part.querySelector(".save").onclick = () => saveTable(id + subject, columns.flatMap(({ fields }) => fields), rows);
}

function subjectOfChoice() {
  const { label, other, factor } = state;
  if (label === null) return factor ? ` of factor ${factor.number}` : "";
  return other === null ? ` of ${nameOf(label)}` : ` from ${nameOf(label)} to ${nameOf(other)}`;
}

function drawTables() {
  const { stop, label, other, factor } = state;
  const ofFactor = factor ? ` of factor ${factor.number}` : "";
  for (const [id, noun] of [["links", "direct link"], ["edges", "edge"]]) {
    const rows = chosenAmong(stop[id]).map(lineRow);
    drawTable(id, `Evidence for the ${counted(rows.length, noun)}`, subjectOfChoice(), lineColumns(rows, id === "links" ? data.given.with_labels : data.given.alone), rows);
  }
  const isChosen = (j) => (label === null ? !factor || stop.factorOf[j] === factor : j === label);
  const isAbout = ({ ends }) => ends.some(isChosen) && (other === null || ends.includes(other));
  const modifiers = stop.modifiers.rows.filter(isAbout).map((row) => ({ ...row, ...named(row) }));
  const modifierColumns = [pairColumn, words("Feature", "feature"), words("Level", "level"), ratioColumn(data.given.alone), numbers("Adjusted p", "p_adjusted", probability)];
  drawTable("modifiers", "Modifiers", subjectOfChoice(), modifierColumns, modifiers);
  const misses = stop.misses.filter((ends) => ends.some(isChosen)).map((ends) => {
    const test = pairTest(...ends);
    return lineRow({ ...test, stroke: ["less", "varies", "more"][test.sign + 1], remarks: "" });
  });
  drawTable("misses", say("card.misses"), label === null ? ofFactor : ` of ${nameOf(label)}`, lineColumns(misses, data.given.alone).slice(0, -1), misses);
  const labels = (factor?.labels ?? stop.factors.flatMap(({ labels }) => labels)).map((label) => ({ ...data.labels[label], label, place: placeOf(label) }));
  drawTable("labels", `The ${counted(labels.length, "label")}`, ofFactor, labelColumns(), labels);
}
