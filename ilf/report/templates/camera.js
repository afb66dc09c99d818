// The part of the picture that is in the frame. It cannot leave the picture.
const MARGIN = 8, LARGEST_FIT = 2.4, LARGEST_SCALE = 6;

const camera = {
  size: [1, 1], // of the frame, in pixels
  centre: [0, 0],
  scale: 1,

  scaleFor(size) {
    return Math.min(...size.map((length, axis) => this.size[axis] / (length + 2 * MARGIN)), LARGEST_FIT);
  },

  range() {
    const [x, y] = this.centre;
    const [across, down] = this.size.map((pixels) => pixels / this.scale / 2);
    return { x: [x - across, x + across], y: [y + down, y - down] };
  },

  moveTo(centre, scale = this.scale) {
    const { size } = state.stop.picture;
    this.scale = Math.min(Math.max(scale, this.scaleFor(size)), LARGEST_SCALE);
    this.centre = size.map((length, axis) => {
      const slack = Math.max(0, length / 2 + MARGIN - this.size[axis] / this.scale / 2);
      return Math.min(Math.max(centre[axis], length / 2 - slack), length / 2 + slack);
    });
  },

  // What lay under the pixel `from` comes to lie under `to`. Pixels count from the frame's middle.
  zoom(factor, from = [0, 0], to = from) {
    const spot = this.centre.map((x, axis) => x + from[axis] / this.scale);
    this.moveTo(this.centre, this.scale * factor);
    this.moveTo(spot.map((x, axis) => x - to[axis] / this.scale));
  },

  lookAt([left, top, width, height], size = [graph.clientWidth, graph.clientHeight]) {
    this.size = size;
    this.moveTo([left + width / 2, top + height / 2], this.scaleFor([width, height]));
  },
};

// The frame grows, up to the window, until every name has room at the least size of letters.
function fitFrame() {
  const [width, height] = data.stops[data.own].picture.size.map((length) => length + 2 * MARGIN);
  const scale = Math.min(LEAST_FONT / data.fontSize, graph.clientWidth / width);
  byId("explorer").style.setProperty("--needed", `${Math.ceil(scale * height)}px`);
}

function chosenBox() {
  const { stop: { picture }, factor, label } = state;
  const nodes = label === null ? [] : chosenLabels().map((j) => picture.nodeOf.get(j)).filter(Boolean);
  if (!nodes.length) return picture.panels.find(({ number }) => number === factor?.number)?.box ?? [0, 0, ...picture.size];
  const [xs, ys] = [0, 1].map((axis) => nodes.map((node) => node[axis]));
  const [left, top] = [Math.min(...xs) - 70, Math.min(...ys) - 30];
  return [left, top, Math.max(...xs) + 70 - left, Math.max(...ys) + 30 - top];
}

function lookAtChoice() {
  camera.lookAt(chosenBox());
  return drawGraph();
}
