// One finding: a row that opens.

const statusOf = (finding) => finding.verdict ?? (finding.known ? "known" : finding.in_baseline ? "baseline" : "new");

const spaced = (status) => status.replace("_", " ");

// For the kinds whose name and message do not say what is at stake.
const kindNotes = {
  "illegal-instruction": "The kernel has an instruction above the instruction set that it was made for. " +
    "A processor that lacks the instruction ends the process.",
  "range": "Mild: the value is within its error bound, but outside the function's range.",
};

const harms = {"wrong-result": "wrong result", memory: "memory error", crash: "crash", accuracy: "slightly off"};

// A badge, and its tooltip.
const reaches = {
  plain: ["on plain arrays", "It fails at realistic sizes, on whole arrays in usual layouts"],
  views: ["on views", "It fails at realistic sizes, on views or in unusual layouts"],
  unmeasured: ["", "It has not been tried at realistic sizes"],
  corner: ["in a corner case", "No realistic problem was found that fails"],
  undocumented: ["in an undocumented use", "The library accepts this use, but its docs do not offer it"],
};

const dims = (shape) => shape.join("x") || "scalar";

// The shortest digits that tell an f32 apart, where the value is one.
function digits(value) {
  if (typeof value !== "number" || Math.fround(value) !== value || Number.isInteger(value)) return String(value);
  let precision = 1;
  while (Math.fround(value.toPrecision(precision)) !== value) ++precision;
  return String(Number(value.toPrecision(precision)));
}

function programListing(finding) {
  const lines = finding.program.trimEnd().split("\n");
  const steps = [...lines.keys()].filter((i) => !/^( |graph [^=])/.test(lines[i]));  // the others define graphs
  return html("pre", {class: "program"},
    lines.map((line, i) => html("span", i === steps[finding.step - 1] ? {class: "failing"} : {}, line)));
}

function coordinates(position, shape) {
  return shape.reduceRight((index, size) => {
    index.unshift(position % size);
    position = Math.floor(position / size);
    return index;
  }, []);
}

// A tile for each plane of the last two dims that are not 1. A row too long to show is folded.
function elementMap({map, shape, array, bad_elements}) {
  const longestRow = 64;
  const [columns = 1, rows = 1] = shape.filter((size) => size > 1).reverse();
  const plane = columns > longestRow ? columns : rows * columns;
  const cell = map.length <= 128 && columns <= 24 ? 16 : map.length <= 1024 && columns <= 48 ? 9 : 6;
  const picture = html("div", {class: "map", role: "img", "aria-label": `${bad_elements} wrong elements`,
    style: `--columns: ${Math.min(columns, longestRow)}; --cell: ${cell}px`});
  [...map].forEach((mark, position) => {
    if (position % plane === 0) picture.append(html("div"));
    picture.lastChild.append(
      html("i", {class: mark === "x" ? "wrong" : "", title: `[${coordinates(position, shape)}]`}));
  });
  const isPart = map.length < shape.reduce((a, b) => a * b, 1);
  return [html("h3", {}, `Wrong elements of ${array}, ${dims(shape)}`, isPart && `: the first ${map.length}`),
    picture];
}

function elementTable({elements}) {
  return [html("h3", {}, "Expected and actual"),
    table(["index", "expected", "actual", "bound"], elements.map(({index, expected, actual, bound}) =>
      [`[${index}]`, digits(expected), html("span", {class: "bad"}, digits(actual)),
        typeof bound === "number" ? Number(bound.toPrecision(3)) : bound]))];
}

function operandTable({operands}) {
  return [html("h3", {}, "Operands"),
    table(["name", "type", "shape", "strides", "offset", "storage"], operands.map((x) =>
      [x.name, x.dtype, dims(x.shape), x.strides.join(), x.offset, `${dims(x.storage_dims)} ${x.layout}`]))];
}

function circumstances(finding) {
  const {k, n} = finding.reproduced;
  const lines = [
    [...platform(finding.environment), plural(finding.environment.threads, "thread")].join(", ") + ". " +
      (n > 0 ? `Failed in ${k} of ${n} fresh processes.` : "Not run again."),
    finding.trials.length > 0 && finding.trials.map(({words}) => html("span", {class: "trial"}, `It ${words}.`)),
    finding.blame && blameOf(finding),
    finding.file ? `From ${finding.file}.` : finding.seed && `From program ${finding.index} of seed ${finding.seed}.`,
    finding.upstream && ["Upstream: ", /^https?:\/\//.test(finding.upstream)
      ? html("a", {href: finding.upstream, rel: "noreferrer"}, finding.upstream) : finding.upstream],
  ];
  return [html("h3", {}, "Conditions"), ...lines.filter(Boolean).map((line) => html("p", {}, line))];
}

function blameOf({subject, blame: {passed, untried, program, kind, kernel}}) {
  if (program)
    return [`The bug is oneDNN's: a primitive that ${subject} ran fails alone too (${plainly(kind)} in ${kernel}).`, copyable(program)];
  return untried > 0
    ? `Whose bug it is stays open: of the primitives that it ran, ${passed} pass alone and ${untried} could not be tried.`
    : `The bug seems to be ${subject}'s own: each primitive that it ran passes alone (${passed} tried).`;
}

// Nothing for a user's own subject, which has no reproducers.
function reproCommand({subject, replay, environment}) {
  const isPython = environment?.python || subject.startsWith("torch-");
  const format = isPython ? "python" : {"core": "cpp", "onednn": "cpp"}[subject];
  return format && `${replay.replace(/^((?:'[^']*'|\\.|[^ '\\])+) replay /, "$1 repro ")} --as ${format}`;
}

function findingBody(finding) {
  const folded = (title, text) => text && html("details", {}, html("summary", {}, title), copyable(text));
  const repro = reproCommand(finding);
  return html("div", {class: "body"},
    html("p", {}, html("strong", {}, `${plainly(finding.kind)} in ${finding.op}`),
      finding.kernel && `, kernel ${finding.kernel}`, `: ${finding.message}`),
    kindNotes[finding.kind] && html("p", {class: "note quiet"}, kindNotes[finding.kind]),
    finding.undocumented && html("p", {class: "note warn"}, `Outside oneDNN's documented table: ${finding.undocumented}`),
    html("div", {class: "columns"},
      html("div", {}, html("h3", {}, "Reduced program"), programListing(finding),
        finding.operands.length > 0 && operandTable(finding)),
      html("div", {}, finding.map && elementMap(finding), finding.elements.length > 0 && elementTable(finding))),
    circumstances(finding),
    html("h3", {}, "Replay it", repro && ", or print a reproducer"), copyable(finding.replay), repro && copyable(repro),
    folded("C++ reproducer", finding.reproducer), folded("Program before reduction", finding.original_program));
}

// The body is made when it is first shown.
function findingRow(finding, open) {
  const status = statusOf(finding), {listing} = finding;
  const row = html("details", {class: "finding"}, html("summary", {},
    html("span", {class: `badge ${status}`}, spaced(status)),
    html("span", {class: "signature"},
      listing && html("span", {class: "listing"}, listing.title),
      listing ? html("span", {class: "quiet"}, finding.known_as,
        listing.releases.length > 0 && `, in ${listing.releases.join(", ")}`) : finding.signature),
    listing && html("span", {class: "badge", title: reaches[listing.reach][1]},
      `${harms[listing.harm]} ${reaches[listing.reach][0]}`.trim()),
    finding.kind === "range" && html("span", {class: "badge"}, "mild"),
    finding.undocumented && listing?.reach !== "undocumented" && html("span", {class: "badge"}, "undocumented"),
    html("span", {class: "quiet count"},
      finding.verdict ? `${finding.on_old} \u2192 ${finding.on_new}` : plural(finding.count, "time"))));
  row.ontoggle = () => row.open && row.children.length === 1 && row.append(findingBody(finding));
  row.open = open;
  row.ontoggle();
  return row;
}
