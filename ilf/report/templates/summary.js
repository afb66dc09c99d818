// The words above the graph and the settings, which follow the slider.
function drawSummary() {
  const { alphaText: alpha, headline, findings, doubts, warnings, gone, patterns, lacks, factors, edges } = state.stop;
  const own = data.stops[data.own];
  const isOwn = state.stop === own;
  byId("headline").textContent = isOwn ? headline : say("headline.at_level", { alpha, headline });
  fill("findings", findings.map(([title, text]) => element("li", "", element("b", "", title), text)));
  fill("doubts", items(doubts));
  fill("warnings", items(warnings));
  fill("gone", items(gone));
  fill("patterns", items(patterns.map(({ text }) => text)));
  byId("patterns-part").hidden = !patterns.length;
  byId("lacks").textContent = lacks;
  byId("setting-alpha").textContent = isOwn ? alpha : `${alpha} (run at ${own.alphaText})`;
  if (!byId("alpha")) return;
  const counts = `${counted(factors.length, "factor")}, ${counted(edges.length, "edge")}`;
  byId("alpha-value").textContent = `alpha = ${alpha}${isOwn ? " (as run)" : ""}: ${counts}`;
  byId("alpha").setAttribute("aria-valuetext", alpha);
}
