// Small pieces of the page. Names only ever enter it as text nodes.
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A line must not break within 2.7e-15.
const wholeNumbers = (text) => text.split(/([\d.]+e-\d+)/).map((part, k) => (k % 2 ? element("span", "number", part) : part));
const fill = (id, children) => byId(id).replaceChildren(...children.filter(Boolean));
const paragraph = (text, className = "") => text && element("p", className, ...wholeNumbers(text));
const items = (texts) => texts.map((text) => element("li", "", ...wholeNumbers(text)));

// A button that makes a choice, or undoes it. Its key finds it again after the page is redrawn.
function chooser(className, choice, ...children) {
  const made = element("button", className, ...children);
  const { label = null, other = null, factor = null } = choice;
  const isPressed = label === state.label && other === state.other && (label !== null || factor === state.factor);
  made.dataset.key = [label, other, factor?.number].join();
  made.setAttribute("aria-pressed", isPressed);
  made.onclick = () => choose(isPressed ? {} : choice, { reveal: true });
  return made;
}

function labelChips(labels) {
  const chips = labels.map((label) => chooser(state.stop.hollow.has(label) ? "chip hollow" : "chip", { label }, nameOf(label)));
  return element("div", "chips", ...chips);
}

function featureChips(names, total) {
  const rest = total > names.length && `and ${whole(total - names.length)} more`;
  return [
    element("h4", "", total ? "Relevant features" : "No relevant feature was found"),
    element("div", "chips", ...names.map((name) => element("span", "chip", name)), rest),
  ];
}

function keepingFocus(redraw) {
  const focused = document.activeElement;
  const part = focused.closest("[id]");
  redraw();
  if (focused.isConnected && !focused.hidden) return;
  const same = `[data-key="${focused.dataset.key}"]`;
  const candidates = [part.querySelector(same), document.querySelector(`#detail h3`), document.querySelector(same), byId("search")];
  candidates.find(Boolean).focus({ preventScroll: true });
}
