// The key: only the marks that are drawn. The page and the saved picture share its entries.
const GREY = "#98a1ac", INK = "#1f2328", MUTED = "#5b6470";

// Dashes grow with the line's width, or thick ones would look like dots.
const dashesAt = (dashes, width) => dashes.map((length) => length * Math.max(width, 1.5));

// An entry's sample is a path in a box of 24 by 12.
function keyEntries() {
  const { strokes, strongest, lines, widths } = shownView();
  const { picture, hollow } = state.stop;
  const line = { path: "M0 6h24", colour: GREY, fill: "none", width: 2, dashes: [] };
  const dot = { ...line, path: "M8 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0", width: 1 };
  const reasons = new Set(picture.labels.map((label) => hollow.get(label)).filter(Boolean));
  return [
    ...strokes.map((name) => ({ ...line, ...data.strokes[name], dashes: dashesAt(data.strokes[name].dashes, 2) })),
    strongest > 0 && { ...line, width: 1.5 * widths.reduce((a, b) => Math.max(a, b)), words: `effect ${fixed(strongest)}; wider is stronger` },
    lines.some(({ borderline }) => borderline) && { ...line, path: "M0 6h24M12 1v10", colour: MUTED, width: 1.3, words: say("key.borderline") },
    { ...dot, fill: GREY, words: "larger is commoner" },
    reasons.size > 0 && { ...dot, colour: MUTED, words: [...reasons].join(", or ") },
  ].filter(Boolean);
}

function drawKey() {
  const { lead, omissions } = shownView();
  const entries = keyEntries().map(({ path, colour, fill, width, dashes, words }) => {
    const sample = svgElement("path", { d: path, fill, stroke: colour, "stroke-width": width, "stroke-dasharray": dashes.join(" ") });
    return element("span", "", svgElement("svg", { width: 24, height: 12 }, sample), ` ${words}`);
  });
  fill("key", [paragraph(lead), element("p", "marks", ...entries), ...omissions.map((text) => paragraph(text))]);
}
