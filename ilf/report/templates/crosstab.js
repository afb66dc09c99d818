// A pair's table of values: observed rows above expected ones, shaded by their ratio.
const crosstabOf = (a, b) => data.crosstabs[[Math.min(a, b), Math.max(a, b)].join()];
const DEEPEST_TINT = 60; // in percent, so that dark letters stay legible

// A heading may break after an underscore, but not within a number.
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

function crosstabCell(observed, expected, shade) {
  const cell = element("td", "", element("b", "", whole(observed)), element("span", "", expected === null ? "–" : countText(expected)));
  const { colour } = data.strokes[shade > 0 ? "more" : "less"];
  cell.style.background = `color-mix(in srgb, ${colour} ${DEEPEST_TINT * Math.abs(shade)}%, white)`;
  return cell;
}

function crosstabDetail(a, b) {
  if (!data.crosstabs) return [];
  const table = crosstabOf(a, b);
  if (!table) return [element("div", "muted", say("key.no_crosstab", { n: Object.keys(data.crosstabs).length }))];
  const { ends, down, across, observed, expected, shades } = table;
  const span = element("th", "", nameOf(ends[1]));
  span.colSpan = across.length;
  const head = [
    element("tr", "", element("th"), span),
    element("tr", "", element("th", "", nameOf(ends[0])), ...across.map((value) => element("th", "value", ...breakable(value)))),
  ];
  const rows = down.map((value, i) => element("tr", "", element("th", "value", value), ...across.map((_, j) => crosstabCell(observed[i][j], expected[i][j], shades[i][j]))));
  const grid = element("div", "scrolls", element("table", "crosstab", ...head, ...rows));
  return [element("figure", "", grid, element("figcaption", "muted", `${say("key.crosstab", { row: data.rowNoun })} ${say("key.shades")}`))];
}
