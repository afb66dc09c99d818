// Each factor's tree of splits. Rows have one height, so one SVG can stretch beside them.
const MOST_TREES = 3;

function treeOf({ number, colour, tree: { rows, captions, brackets } }) {
  const losses = new Map(brackets.map((bracket) => [bracket.gap, bracket]));
  const lines = rows.map((labels, k) => {
    const names = labels.length > 1 ? listing(labels.map(nameOf), 30) : chooser("link", { label: labels[0] }, nameOf(labels[0]));
    const { loss = null, cut = false } = losses.get(k) ?? {};
    const isFirst = captions[k] !== captions[k - 1];
    const parts = [
      element("span", "muted", isFirst && captions[k]),
      element("span", "leaf", names),
      element("span", cut ? "loss cut" : "loss", loss !== null && loss.toFixed(3).replace("-0.000", "0.000")),
    ];
    return element("div", `row${captions[k] ? " grouped" : ""}${isFirst ? " first" : ""}`, ...parts);
  });
  const paths = brackets.map(({ path, cut }) => {
    const points = path.map(([height, row]) => `${0.02 + 0.96 * height},${row + 0.5}`).join(" ");
    return svgElement("polyline", { points, class: cut ? "cut" : "kept" });
  });
  const drawing = svgElement("svg", { viewBox: `0 0 1 ${rows.length}`, preserveAspectRatio: "none", "aria-hidden": true }, ...paths);
  const tree = element("div", "tree", ...lines, drawing);
  tree.style.setProperty("--colour", colour);
  return [element("h4", "tree-head", element("span", "", `Factor ${number}`), element("span", "", "Loss")), tree];
}

function drawTrees() {
  const factors = (state.factor ? [state.factor] : state.stop.factors).filter(({ tree }) => tree?.brackets.length);
  const rest = factors.length > MOST_TREES && paragraph("Choose another factor to see its tree.", "muted");
  byId("trees-part").hidden = !factors.length;
  fill("trees", [...factors.slice(0, MOST_TREES).flatMap(treeOf), rest]);
}
