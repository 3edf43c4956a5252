// An audit: the user's own problems, and their neighbours that fail.

const placeOf = ({file, line}) => line > 0 ? `${file}:${line}` : file;

const fails = (result) => result !== "passes" && result !== "skipped";

const resultOf = (result) => html("span", {class: {passes: "good", skipped: "warn"}[result] ?? "bad"},
  result === "skipped" ? "not checked" : plainly(result));

const wayAround = ({op}, {change}) => op ? `A way around, tested: ${change}.` : `It passes with ${change}.`;

function remarks(problem) {
  const {reason, kernel, logged_kernel, known_as, releases, trials} = problem;
  const avoiding = trials.filter(({result}) => result === "passes");
  return [reason, problem.symptom, problem.whose,
    fails(problem.result) && (known_as ? `The known bug ${known_as}${releases.length > 0 ? `, of ${releases.join(", ")}` : ""}. ${problem.bug}`
      : `No known bug explains it: ${problem.signature}`),
    ...avoiding.map((trial) => wayAround(problem, trial)),
    trials.length > 0 && avoiding.length === 0 && "No change that was tried avoids it.",
    !reason && logged_kernel && kernel !== logged_kernel && `The log has the kernel ${logged_kernel}.`,
  ].filter(Boolean).map((remark) => html("div", {}, remark));
}

function problemCell({title, text, notes, program, script}) {
  return html("details", {}, html("summary", {}, title), notes.map((note) => html("p", {class: "quiet"}, note)),
    html("p", {}, text), program && copyable(program), script && copyable(script));
}

// Failures come first, then what was not checked. A long table grows on request.
function problemTable(problems, heading, cell) {
  const rank = ({result, reason}) => fails(result) ? 0 : reason ? 1 : 2;
  const sorted = [...problems].sort((a, b) => rank(a) - rank(b));
  const panel = html("div", {class: "panel problems"});
  const show = (rows) => {
    const more = html("button", {}, `Show more of ${grouped(sorted.length)}`);
    more.onclick = () => show(4 * rows);
    panel.replaceChildren(table(["line", heading, "problem", "result", "kernel", "remarks"], sorted.slice(0, rows).map((one) =>
      [placeOf(one), cell(one), problemCell(one), resultOf(one.reason ? "skipped" : one.result), one.kernel, remarks(one)])),
      ...(rows < sorted.length ? [more] : []));
  };
  show(100);
  return panel;
}

function workloadSections({as_logged, neighbours, notes, recorded}) {
  const differences = new Map();
  for (const {result, notes} of as_logged) {
    if (result !== "skipped") for (const note of notes) differences.set(note, (differences.get(note) ?? 0) + 1);
  }
  const lines = [...[...differences].map(([note, number]) => `${plural(number, "problem")}: ${note}`), ...notes];
  return [
    html("section", {}, html("h2", {}, recorded ? "Your model as it ran" : "Your model as logged"),
      html("ul", {class: "quiet"}, lines.map((line) => html("li", {}, line))),
      problemTable(as_logged, "runs", ({runs}) => grouped(runs))),
    neighbours.checked + neighbours.skipped > 0 && html("section", {}, html("h2", {}, "One change away"),
      html("p", {class: "quiet"}, `${plural(neighbours.checked, "neighbour")} checked, ${grouped(neighbours.failed)} failed, ` +
        `and ${grouped(neighbours.skipped)} more skipped.`),
      neighbours.failures.length > 0 && problemTable(neighbours.failures, "change", ({change}) => change)),
  ].filter(Boolean);
}

// What an upgrade does to them.
function upgradeSection({old: before, new: after, workload}) {
  return html("section", {}, html("h2", {}, "Your model"), html("p", {}, workload.headline + "."),
    workload.changes.length > 0 && html("div", {class: "panel problems"},
      table(["line", "change", "problem", before, after, "remarks"], workload.changes.map((one) =>
        [placeOf(one), one.change || "as logged", problemCell(one), resultOf(one.on_old), resultOf(one.on_new), remarks(one)]))));
}
