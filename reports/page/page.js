// Puts the page together, and filters the findings.

const report = JSON.parse(byId("data").textContent);
const {comparison, findings} = report;
const workload = !comparison && report.workload;

// Rows are made this many at a time, so that the page opens at once however many findings it has.
const batch = 100;
let shown = batch;

const statusCounts = new Map();
for (const finding of findings) {
  statusCounts.set(statusOf(finding), (statusCounts.get(statusOf(finding)) ?? 0) + 1);
  finding.words = [finding.signature, finding.kind, finding.op, finding.kernel, finding.message, finding.file,
    finding.listing?.title, finding.listing?.reach, finding.listing?.harm,
    finding.undocumented, finding.program, finding.environment.isa, ...finding.features, ...Object.keys(finding.releases ?? {})]
    .join("\n").toLowerCase();
}

function showHeader() {
  const {status, headline, notes} = report.verdict;
  document.title = `${headline} - layoutfuzz`;
  byId("headline").textContent = headline;
  byId("headline").className = {passed: "good", incomplete: "warn"}[status] ?? "bad";
  byId("scope").textContent = notes.join(" ");
  byId("doubts").append(...report.doubts.map((doubt) => html("li", {}, doubt)));
  byId("conditions").textContent = [`Subject ${report.subject}`, report.fault && `injected fault ${report.fault}`,
    ...platform(report.environment), report.environment.cpu].filter(Boolean).join(" \u00b7 ");
  const statuses = comparison ? ["new", "fixed", "still_there"] : ["new", ...statusCounts.has("baseline") ? ["baseline"] : [], "known"];
  const found = workload
    ? ["problems", "checked", "failed"].map((name) => [name, grouped(workload[name])])
    : [...statuses.map((status) => [`${spaced(status)} findings`, grouped(statusCounts.get(status) ?? 0)]),
      ["programs", grouped(report.programs)], ["steps", grouped(report.steps)]];
  const gaps = [["steps skipped", report.skipped], ["steps unchecked", report.unchecked], ["elements left out", report.left_out]];
  const figures = [...found, ...gaps.filter(([, count]) => count > 0).map(([name, count]) => [name, grouped(count)]),
    ["kernels", grouped(Object.keys(report.kernels).length)],
    [report.runs.length > 1 ? `time of ${report.runs.length} runs` : "time", duration(report.seconds)]];
  byId("figures").append(...figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

function advice() {
  const say = (...words) => html("p", {}, ...words);
  if (report.verdict.status === "passed") {
    return findings.length > 0 ? [say("Nothing. The findings below were known before this run, so they do not fail it.")] : [];
  }
  const first = findings.find((finding) => workload || statusOf(finding) === "new");
  if (!first) {
    return workload?.checked < workload?.problems
      ? [say("The table below says why each problem was not checked. To accept that, give this folder to the next audit as ",
        html("code", {}, "--baseline"), ".")] : [];
  }
  const problem = workload && workload.as_logged.find(({signature}) => signature === first.signature);
  const around = problem && problem.trials.find(({result}) => result === "passes");
  return [
    problem && say(`Look at ${placeOf(problem)}: ${plainly(problem.result)} in ${problem.title}. ${problem.bug ?? ""}`),
    around && say(wayAround(problem, around)),
    say(reproCommand(first) ? "This prints a reproducer that needs no layoutfuzz:" : "This runs the first finding again:"),
    copyable(reproCommand(first) ?? first.replay),
  ].filter(Boolean);
}

function showReleases(listed) {
  const result = (text) => html("span", {class: {passes: "good", skipped: "quiet"}[text] ?? "bad"}, plainly(text));
  const count = (number) => number ? html("span", {class: "bad"}, grouped(number)) : html("span", {class: "quiet"}, "-");
  const releases = comparison ? [comparison.old, comparison.new] : report.releases;
  byId("by-release").hidden = releases.length < 2 || listed.length === 0;
  if (byId("by-release").hidden) return;
  byId("release-note").textContent = comparison ? "Each program was replayed on both releases."
    : "How often each release's runs met a finding. A dash does not prove a fix: layoutfuzz compare replays them.";
  byId("releases").replaceChildren(table(["finding", ...releases], listed.map((finding) => [finding.signature,
    ...(comparison ? [finding.on_old, finding.on_new].map(result)
      : releases.map((release) => count(finding.releases[release])))])));
}

// A finding must have every word of the filter, and none of those after a minus.
function showFindings() {
  const terms = byId("filter").value.toLowerCase().split(/\s+/).filter((term) => term && term !== "-");
  const status = byId("status").value;
  const matching = findings.filter((finding) => (!status || statusOf(finding) === status) && terms.every((term) =>
    term.startsWith("-") ? !finding.words.includes(term.slice(1)) : finding.words.includes(term)));
  const listed = matching.slice(0, shown);
  byId("findings").replaceChildren(...listed.map((finding, i) => finding.row ??= findingRow(finding, i === 0)));
  byId("matched").textContent = `${grouped(matching.length)} of ${grouped(findings.length)}`;
  byId("more").hidden = listed.length === matching.length;
  showReleases(listed);
}

byId("status").append(html("option", {value: ""}, "all"),
  ...[...statusCounts.keys()].map((status) => html("option", {value: status}, spaced(status))));
byId("filter").oninput = byId("status").oninput = () => {
  shown = batch;
  showFindings();
};
byId("more").onclick = () => {
  shown *= 2;
  showFindings();
};

showHeader();
const nextSteps = advice();
if (nextSteps.length > 0) byId("next").append(html("h2", {}, "What to do"), ...nextSteps);
if (workload) byId("workload").append(...workloadSections(workload));
if (comparison?.workload) byId("workload").append(upgradeSection(comparison));
showFindings();
byId("notes").append(...(comparison
  ? comparison.not_tried.map((name) => html("li", {}, `Known bug ${name} needs an instruction set that the CPU lacks.`))
  : report.no_longer_fail.map((name) => html("li", {}, `Known bug ${name} no longer reproduces.`))));
if (report.superseded > 0) {
  byId("notes").append(html("li", {},
    `Not counted: ${plural(report.superseded, "finding")} of earlier runs, which a later check did not meet.`));
}
byId("coverage").append(...report.coverage.flatMap((one) => [...heatMap(one, report.array_kinds), ...kernelList(one)]));
byId("charts").append(...charts(report));
byId("over-time").hidden = byId("charts").children.length === 0;
byId("runs").append(table(["folder", "subject", "oneDNN", "programs", "time", "findings"], report.runs.map((run) =>
  [run.folder, run.subject, run.onednn, run.programs === null ? "no summary" : grouped(run.programs),
    duration(run.seconds), grouped(run.findings)])));
