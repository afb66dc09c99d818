// The tables below the graph. Each can be saved whole, as CSV.
const ROWS_AT_FIRST = 10, MORE_ROWS = 500;

// A column has a heading, a cell for each row, and its fields in a saved file.
const numbers = (title, name, format) => ({ title, isNumber: true, cell: (row) => format(row[name]), fields: [name] });
const words = (title, name) => ({ title, cell: (row) => row[name], fields: [name] });
const orDash = (format) => (x) => (x === null || x === undefined ? "–" : format(x));

function coloured(text, colour) {
  const made = element("span", "", text);
  made.style.color = colour;
  return made;
}

function lineRow(line) {
  const [label, other] = line.ends;
  const [relation, { colour }] = [relationOf(line), data.strokes[line.stroke]];
  // The sizes of a pair say nothing of an edge between groups.
  const sizes = line.kind === "block" ? {} : pairTest(label, other);
  return { ...sizes, ...line, source: nameOf(label), target: nameOf(other), choice: { label, other }, relation, colour };
}

function lineColumns(areLinks) {
  const { columns } = data.pairs;
  const hasOdds = !areLinks && columns.odds_ratio?.some((x) => x !== null);
  return [
    { title: "Labels", cell: (row) => chooser("link", row.choice, `${row.source} and ${row.target}`), fields: ["source", "target"] },
    { title: areLinks ? "Given the other labels too" : "Dependence", cell: (row) => coloured(row.relation, row.colour), fields: ["relation"] },
    numbers("Effect", "effect", fixed),
    hasOdds && { title: "Odds ratio (95%)", isNumber: true, cell: oddsRatio, fields: ["odds_ratio", "odds_ratio_low", "odds_ratio_high"] },
    hasOdds && numbers("Rows with both", "observed", orDash(whole)),
    hasOdds && numbers("Expected", "expected", orDash(whole)),
    columns.n_rows.some((n) => n < data.rows) && numbers("Rows known", "n_rows", orDash(whole)),
    numbers("p", "p_value", probability),
    numbers("Adjusted p", "p_adjusted", probability),
    !areLinks && columns.stability && state.stop === data.stops[data.own] && numbers("Stability", "stability", orDash(percent)),
    words("Remarks", "remarks"),
  ].filter(Boolean);
}

function labelColumns() {
  const any = (name) => data.labels.some((label) => label[name] !== null);
  return [
    { title: "Label", cell: ({ label, name }) => chooser("link", { label }, name), fields: ["name"] },
    words("Place", "place"),
    numbers(data.labels.some(({ values }) => values?.length > 2) ? "On, or off its commonest value" : "Share of rows", "frequency", orDash(percent)),
    data.labels.some(({ rows }) => rows < data.rows) && numbers("Rows known", "rows", orDash(whole)),
    any("auc") && numbers("AUC", "auc", fixed),
    any("explained") && numbers("Explained", "explained", fixed),
  ].filter(Boolean);
}

function drawTable(id, title, columns, rows, most = ROWS_AT_FIRST) {
  const part = byId(id);
  const line = (tag, content) => element("tr", "", ...columns.map((column) => element(tag, column.isNumber ? "number" : "", content(column))));
  part.hidden = !rows.length;
  part.querySelector("h2").textContent = title;
  part.querySelector("thead").replaceChildren(line("th", (column) => column.title));
  part.querySelector("tbody").replaceChildren(...rows.slice(0, most).map((row) => line("td", (column) => column.cell(row))));
  part.querySelector(".left-out").textContent = rows.length > most ? `The first ${whole(most)} of ${whole(rows.length)}.` : "";
  part.querySelector(".more").hidden = rows.length <= most;
  part.querySelector(".more").onclick = () => {
    drawTable(id, title, columns, rows, most + MORE_ROWS);
    part.querySelectorAll("tbody button")[most].focus();
  };
  part.querySelector(".save").onclick = () => saveTable(id, columns.flatMap(({ fields }) => fields), rows);
}

function drawTables() {
  const { stop, label, other, factor } = state;
  let subject = factor ? ` of factor ${factor.number}` : "";
  if (label !== null) subject = other === null ? ` of ${nameOf(label)}` : ` from ${nameOf(label)} to ${nameOf(other)}`;
  for (const [id, noun] of [["links", "direct link"], ["edges", "edge"]]) {
    const rows = chosenAmong(stop[id]).map(lineRow);
    drawTable(id, `Evidence for the ${counted(rows.length, noun)}${subject}`, lineColumns(id === "links"), rows);
  }
  const isChosen = (j) => (label === null ? !factor || stop.factorOf[j] === factor : j === label);
  const misses = stop.misses.filter((ends) => ends.some(isChosen)).map((ends) => {
    const stroke = ["less", "varies", "more"][pairTest(...ends).sign + 1];
    return lineRow({ ends, stroke: stroke ?? "untested", remarks: "" });
  });
  drawTable("misses", "Apart, but nearest to an edge", lineColumns(false).slice(0, -1), misses);
  const labels = (factor?.labels ?? stop.factors.flatMap(({ labels }) => labels)).map((label) => ({ ...data.labels[label], label, place: placeOf(label) }));
  drawTable("labels", `The ${counted(labels.length, "label")}${factor ? ` of factor ${factor.number}` : ""}`, labelColumns(), labels);
}
