// Moving the graph. One finger and the bare wheel belong to the page, so that it always scrolls.
let pendingFrame = null, pinch = null;

function zoom(...move) {
  camera.zoom(...move);
  cancelAnimationFrame(pendingFrame);
  pendingFrame = requestAnimationFrame(drawGraph);
}

function fromMiddle({ clientX, clientY }) {
  const { x, y, width, height } = graph.getBoundingClientRect();
  return [clientX - x - width / 2, clientY - y - height / 2];
}

function pinchOf(touches) {
  if (touches.length !== 2) return null;
  const [a, b] = [...touches].map(fromMiddle);
  return { middle: middleOf([a, b]), span: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
}

// Plotly would take every touch for a drag, so touches stop here, on their way down to it.
function onTouch(event) {
  event.stopPropagation();
  const now = pinchOf(event.touches);
  if (now && event.cancelable) event.preventDefault();
  if (now && pinch) zoom(now.span / pinch.span, pinch.middle, now.middle);
  pinch = now;
}

// A pinch on a touchpad arrives as the wheel with Ctrl.
function onWheel(event) {
  event.stopPropagation();
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-Math.min(Math.max(event.deltaY, -30), 30) / 100), fromMiddle(event));
}

function listenToGestures() {
  const first = { capture: true, passive: false };
  for (const name of ["touchstart", "touchmove", "touchend", "touchcancel"]) graph.addEventListener(name, onTouch, first);
  graph.addEventListener("wheel", onWheel, first);
  byId("zoom-in").onclick = () => zoom(1.5);
  byId("zoom-out").onclick = () => zoom(1 / 1.5);
  graph.on("plotly_relayout", () => {
    camera.moveTo([graph.layout.xaxis, graph.layout.yaxis].map(({ range }) => (range[0] + range[1]) / 2));
    drawGraph();
  });
}
