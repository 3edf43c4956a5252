// What the runs reached, and when.

// An operand counts as the first of these that fits.
const arrayKinds = {
  "overlapping": "a view of windows that may overlap",
  "expanded": "another read-only view, such as a broadcast",
  "bitcast": "a view as another type",
  "view-of-reused": "a view of reused storage",
  "view-of-view": "a view of a view",
  "view-of-blocked": "a view of a blocked array",
  "view-of-plain": "any other view",
  "reused-blocked": "reused storage that is now blocked",
  "retyped": "storage that is reused as another type",
  "reused": "other reused storage",
  "plain": "row-major",
  "permuted": "not blocked, with the axes in another order",
  "other-dims": "blocked over other dims than its own shape",
  "blocked-5d": "blocked, of rank 5",
  "padded": "blocked, with padding",
  "blocked": "any other blocked array",
};

function heatMap({subject, operators}, kinds) {
  const counts = operators.flatMap((op) => kinds.map((kind) => op.kinds[kind] ?? 0));
  const most = largest(counts);
  const holes = counts.filter((count) => count === 0).length;
  const cell = (op, kind) => {
    const count = op.kinds[kind] ?? 0;
    const title = `${op.name} on ${kind}: ${plural(count, "operand")}`;
    const opacity = 0.15 + 0.85 * Math.log(count) / Math.log(most + 1);
    return html("td", count === 0 ? {title, class: "hole"} : {title, style: `opacity: ${opacity.toFixed(2)}`});
  };
  return [
    html("h2", {}, `Operators and kinds of array on ${subject}`),
    html("p", {class: "quiet"}, `${grouped(holes)} of ${grouped(counts.length)} pairs never ran, and are outlined. ` +
      `Stronger colour is more operands, on a log scale up to ${grouped(most)}.`),
    html("div", {class: "panel heat-panel"}, html("table", {class: "heat"},
      html("thead", {}, html("tr", {}, html("th"), operators.map((op) => html("th", {}, html("span", {}, op.name))))),
      html("tbody", {}, kinds.map((kind) =>
        html("tr", {}, html("th", {title: arrayKinds[kind]}, kind), operators.map((op) => cell(op, kind)))))),
      html("details", {}, html("summary", {}, "The kinds of array"),
        table(["kind", "the first that fits an operand"], Object.entries(arrayKinds)))),
  ];
}

// A kernel's key is its family, a space, and its name.
function kernelList({subject, kernels, unreached}) {
  const families = new Map();
  for (const [key, steps] of Object.entries(kernels).sort((a, b) => b[1] - a[1])) {
    const [family, ...name] = key.split(" ");
    if (!families.has(family)) families.set(family, []);
    families.get(family).push(html("p", {}, name.join(" "), html("span", {class: "quiet"}, grouped(steps))));
  }
  return [
    html("h2", {}, `${plural(Object.keys(kernels).length, "kernel")} reached on ${subject}, with their steps`),
    html("div", {class: "panel kernels"}, [...families.keys()].sort().map((family) =>
      html("div", {}, html("strong", {}, family), families.get(family)))),
    ...(unreached.length === 0 ? [] : [
      html("h2", {}, `${plural(unreached.length, "kernel")} never reached on ${subject}`),
      html("p", {class: "quiet"}, "oneDNN listed each after its first choice for some problem. It may have more."),
      html("div", {class: "panel kernels unreached"}, unreached.map((key) => html("p", {}, key))),
    ]),
  ];
}

// Each series is a name and its [seconds, value] points.
function chart(title, series) {
  const [width, height, left, right, top, bottom] = [360, 170, 48, 350, 10, 148];
  const points = series.flatMap((one) => one.points);
  const end = largest(points.map(([seconds]) => seconds)) || 1;
  const most = 2 * Math.ceil(largest(points.map(([, value]) => value)) / 2) || 2;
  const x = (seconds) => left + (right - left) * seconds / end;
  const y = (value) => bottom - (bottom - top) * value / most;
  const hue = (i) => `filter: hue-rotate(${i * 137}deg)`;
  const short = (value) => value.toLocaleString("en-US", {notation: "compact", maximumSignificantDigits: 3});
  return html("div", {class: "panel"}, html("h3", {}, title),
    svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title},
      [0, most / 2, most].map((value) => svg("g", {},
        svg("line", {x1: left, x2: right, y1: y(value), y2: y(value)}),
        svg("text", {x: left - 6, y: y(value) + 4, "text-anchor": "end"}, short(value)))),
      ["start", "middle", "end"].map((anchor, i) =>
        svg("text", {x: x(end * i / 2), y: height - 4, "text-anchor": anchor}, duration(end * i / 2))),
      series.map((one, i) => svg("polyline", {
        points: one.points.map(([seconds, value]) => `${x(seconds).toFixed(1)},${y(value).toFixed(1)}`).join(" "),
        style: hue(i),
      }, svg("title", {}, one.name)))),
    html("ul", {class: "legend quiet"}, series.map((one, i) => html("li", {}, html("i", {style: hue(i)}), one.name))));
}

// Time counts from the start of each run. Only a campaign records its coverage as it goes.
function charts({findings, runs}) {
  const times = findings.map((finding) => finding.seconds).sort((a, b) => a - b);
  const end = largest([...runs.map((run) => run.seconds), ...times]);
  const steps = [[0, 0], ...times.flatMap((time, i) => [[time, i], [time, i + 1]]), [end, times.length]];
  const campaigns = runs.filter((run) => run.timeline.length > 0);
  const ofCampaigns = (title, field) => chart(title + (campaigns.length > 1 ? ", by campaign" : ""),
    campaigns.map((run) => ({name: run.folder,
      points: [[0, 0], ...run.timeline.map((point) => [point.seconds, point[field]])]})));
  return [...(times.length > 1 ? [chart("Distinct findings", [{name: "all runs", points: steps}])] : []),
    ...(campaigns.length > 0 ? [ofCampaigns("Kernels reached", "kernels"), ofCampaigns("Programs", "programs")] : [])];
}
