// Text reaches the page only as text nodes and attribute values, so none of it is ever read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const byId = (id) => document.getElementById(id);

const grouped = (number) => number.toLocaleString("en-US");

const plural = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

// A subject that is not built on our oneDNN names its own release, or none, and may know no instruction set.
const platform = ({onednn, isa, emulated, emulator}) =>
  (isa ? [/^\D+-/.test(onednn) ? onednn : `oneDNN ${onednn}`, isa, emulator && `${emulated} as ${emulator}`] : [onednn]).filter(Boolean);

// Of a kind of failure, or of "passes" or "skipped".
const plainly = (result) => report.plain_words[result] ?? result;

function duration(seconds) {
  const [size, unit] = seconds >= 5400 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  return `${Number((seconds / size).toFixed(1))} ${unit}`;
}

function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell))))));
}

function copyable(text) {
  const button = html("button", {}, "Copy");
  const block = html("pre", {}, text);
  button.onclick = () => {
    getSelection().selectAllChildren(block);
    navigator.clipboard?.writeText(text);
  };
  return html("div", {class: "copyable"}, block, button);
}
