const PRINTED_COLUMNS = 7; // a wider table is printed in parts
const LABEL_LENGTH = 24; // characters in one line of a name, in a figure
const $ = (selector) => document.querySelector(selector);
const form = $("#controls");
const settings = DATA.tasks.flatMap((task) => task.settings.map((each) => ({ ...each, task })));
const unique = (values) => [...new Set(values)];
const button = (text, click, kind) => element("button", { type: "button", class: kind, click }, text);

// What the reader picked

const pickedSetting = () => settings[form.setting.value];
const isPicked = (label) => new FormData(form).getAll("row").includes(label);

function pickedMetric(task) {
  const name = form.metric.value in task.metrics ? form.metric.value : Object.keys(task.metrics)[0];
  const metric = task.metrics[name];
  return { ...metric, name, axis: metric.percent ? `${metric.title} (%)` : metric.title };
}

// The long frame's rows for the picked methods, dataset and metric.
function pickedScores(setting) {
  const { name, percent } = pickedMetric(setting.task);
  return setting.scores
    .map(([at, seed, metric, value]) => ({ cell: setting.cells[at], seed, metric, value }))
    .filter(({ cell, metric }) => metric === name && cell.dataset === form.graph.value)
    .filter(({ cell }) => isPicked(cell.label))
    .map(({ cell: { label, seconds, machine }, seed, value }) => {
      return { label, seconds, machine, seed, value: percent ? 100 * value : value };
    });
}

// Tables

// `keep` filters rows by name, and `open(row, column)` gives what a click on an entry does.
function tableBlock(table, name, { keep = () => true, open = () => null, csv } = {}) {
  const kept = (lines) => lines.filter((_, at) => keep(table.rows[at][0][0]));
  const rows = kept(table.rows), columns = [...table.headings[0].keys()];
  const saved = ([before, lines, after], glue) => () => [...before, ...kept(lines), ...after].join(glue);
  const names = rows.some((row) => !row[0][0]) ? 2 : 1; // the second says whose a value is
  const parts = [];
  for (let at = names; at < columns.length; at += PRINTED_COLUMNS) {
    parts.push([...columns.slice(0, names), ...columns.slice(at, at + PRINTED_COLUMNS)]);
  }
  const hidden = rows.length < table.rows.length ? " Ranks and marks count the hidden methods too." : "";
  return element("section", { "data-name": name },
    element("p", { class: "caption" }, table.caption),
    element("div", { class: "scroll screen", tabindex: "0" }, grid(table, rows, columns, open)),
    element("div", { class: "print" }, ...parts.map((part) => grid(table, rows, part))),
    element("p", { class: "note" }, table.notes + hidden),
    saveButton("Save LaTeX", `${name}.tex`, saved(table.latex, "\n")),
    saveButton("Save CSV", `${name}.csv`, csv ?? saved(table.csv, "")));
}

function grid({ headings }, rows, columns, open) {
  const sortable = open && rows.every((row) => row[0][0]);
  const head = headings.map((line, depth) => {
    if (depth < headings.length - 1) return groupHeadings(columns.map((at) => line[at]));
    const heading = (at) => (sortable ? button(line[at], sortBy) : line[at]);
    return columns.map((at) => element("th", { scope: "col" }, heading(at)));
  });
  const body = rows.map((row) => element("tr", { class: row[0][0] ? "" : "aside" }, ...columns.map((at) => {
    const [text, mark] = row[at], shown = mark === "lead" ? `${text}\u00a0†` : text;
    const click = text && open?.(row[0][0], at);
    return element(at ? "td" : "th", { class: mark, scope: at ? "" : "row" }, click ? button(shown, click) : shown);
  })));
  const lines = head.map((cells) => element("tr", {}, ...cells));
  return element("table", {}, element("thead", {}, ...lines), element("tbody", {}, ...body));
}

function groupHeadings(texts) {
  const cells = [];
  texts.forEach((text, at) => {
    if (text && text === texts[at - 1]) cells.at(-1).colSpan += 1;
    else cells.push(element("th", { colspan: 1 }, text));
  });
  return cells;
}

// Entries with no number, such as "not run", stay at the bottom in either direction.
function sortBy({ target }) {
  const heading = target.closest("th"), body = target.closest("table").tBodies[0];
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const order = (a, b) => {
    const x = parseFloat(text(a)), y = parseFloat(text(b));
    return isNaN(x) - isNaN(y) || sign * (x - y || text(a).localeCompare(text(b)));
  };
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort(order));
}

function showCell(setting, cell) {
  const scores = setting.scores.filter(([at]) => setting.cells[at] === cell);
  const metrics = Object.entries(setting.task.metrics);
  const rows = unique(scores.map(([, seed]) => seed)).map((seed) => [[`${seed}`], ...metrics.map(([name, { percent }]) => {
    const value = scores.find((score) => score[1] === seed && score[2] === name)?.[3];
    return [value === undefined ? "n/a" : percent ? (100 * value).toFixed(2) : value.toPrecision(4)];
  })]);
  const headings = ["Seed", ...metrics.map(([, { title, percent }]) => (percent ? `${title} (%)` : title))];
  const time = cell.seconds === null ? cell.machine : `${Number(cell.seconds.toPrecision(3))} ${cell.machine}`;
  const facts = Object.entries({ "Time a run": [time], ...cell.facts }).filter(([, values]) => values[0]).flatMap(([name, values]) => [
    element("dt", {}, name), ...values.map((value) => element("dd", {}, value)),
  ]);
  const seeds = grid({ headings: [headings] }, rows, [...headings.keys()]);
  $("dialog").replaceChildren(
    button("Close", () => $("dialog").close(), "save"),
    element("h3", {}, `${cell.label} on ${cell.dataset}`),
    element("p", { class: "note" }, setting.title),
    rows.length ? element("div", { class: "scroll", tabindex: "0" }, seeds) : "",
    element("dl", {}, ...facts),
    element("p", { class: "note" }, "This command repeats the cell:"),
    element("pre", {}, cell.command));
  $("dialog").showModal();
}

// Figures

// Names are broken into lines, never cut short: variants of a method differ only at the end.
const wrapped = `split(replace(datum.label, regexp('(.{${LABEL_LENGTH}})(?=.)', 'g'), '$1\\n'), '\\n')`;
const lineCount = (labels) => Math.ceil(Math.max(...labels.map((label) => label.length)) / LABEL_LENGTH);
const number = (field, title, more) => ({ field, title, type: "quantitative", scale: { zero: false, nice: false, padding: 12 }, ...more });
const tooltip = (title) => [{ field: "label", title: "Method" }, { field: "value", aggregate: "mean", title, format: ".4~r" }];

// A channel of DATA.styles for some of the rows, each of which keeps its look.
function style(channel, labels, more) {
  const { domain, range } = DATA.styles[channel].scale;
  const scale = { domain: labels, range: labels.map((label) => range[domain.indexOf(label)]) };
  const longest = Math.min(LABEL_LENGTH, Math.max(...labels.map((label) => label.length)));
  const columns = Math.max(1, Math.floor(Math.min(innerWidth - 90, 480) / (7 * longest + 30)));
  return { ...DATA.styles[channel], scale, legend: { labelExpr: wrapped, columns, symbolStrokeWidth: 0 }, ...more };
}

function seedFigure(values, metric) {
  const order = pickedSetting().tables[metric.name].rows.map((row) => row[0][0]);
  const labels = order.filter((label) => values.some((each) => each.label === label));
  const seeds = unique(values.map((each) => each.seed)).length;
  const step = Math.max(14 * lineCount(labels) + 8, Math.min(3 * seeds + 8, 36));
  const axis = { labelExpr: wrapped, labelLimit: 0, labelOffset: 6 - 6 * lineCount(labels), grid: true, tickBand: "extent" };
  const x = number("value", metric.axis);
  return {
    caption: `${metric.title} of each seed, and the mean`, values, height: step * labels.length,
    encoding: { y: { field: "label", type: "nominal", title: null, scale: { domain: labels, paddingInner: 0.25, paddingOuter: 0.125 }, axis } },
    layer: [
      { mark: { type: "tick", color: "#1c2128" }, encoding: { x: { ...x, aggregate: "mean" } } },
      { mark: { type: "circle", size: 30, opacity: 0.8 },
        encoding: { x, yOffset: { field: "seed" }, color: style("color", labels, { legend: null }),
          tooltip: [{ field: "label", title: "Method" }, { field: "seed" }, { field: "value", format: ".4~r" }] } },
    ],
  };
}

// Each row's mean and standard deviation, against `x`.
function meanFigure(caption, values, metric, x, joined) {
  const labels = unique(values.map((each) => each.label)), y = number("value", metric.axis);
  const means = { ...y, aggregate: "mean" };
  const spread = [
    { aggregate: ["mean", "stdevp"].map((op) => ({ op, field: "value", as: op })), groupby: ["label", x.field] },
    { calculate: "datum.mean - datum.stdevp", as: "low" },
    { calculate: "datum.mean + datum.stdevp", as: "high" },
  ];
  const layer = [
    { mark: "rule", transform: spread, encoding: { y: { ...y, field: "low" }, y2: { field: "high" } } },
    { mark: { type: "point", filled: true, size: 90, opacity: 1 },
      encoding: { y: means, shape: style("shape", labels), tooltip: tooltip(metric.axis) } },
  ];
  if (joined) layer.push({ mark: "line", encoding: { y: means, strokeDash: style("strokeDash", labels) } });
  return { caption: `${caption} (mean and standard deviation)`, values, height: 320, encoding: { x, color: style("color", labels) }, layer };
}

// One figure for each machine, since times from two of them do not compare.
function timeFigures(scores, metric) {
  const timed = scores.filter((each) => each.seconds > 0);
  return unique(timed.map((each) => each.machine)).map((machine) => {
    const values = timed.filter((each) => each.machine === machine);
    const powers = values.map((each) => Math.log10(each.seconds));
    const low = Math.floor(Math.min(...powers)), high = Math.floor(Math.max(...powers)) + 1;
    const steps = high - low > 3 ? [1] : [1, 2, 5];
    const ticks = Array.from({ length: high - low + 1 }, (_, at) => steps.map((step) => step * 10 ** (low + at)));
    const scale = { type: "log", domain: [10 ** low, 10 ** high] }, axis = { values: ticks.flat(), format: "~r" };
    const x = number("seconds", "Seconds a run (logarithmic scale)", { scale, axis });
    return meanFigure(`${metric.title} against ${machine}`, values, metric, x);
  });
}

// One figure for each number in the setting that was varied while the rest stayed as it is.
function trendFigures(setting, metric) {
  return Object.keys(setting.params).flatMap((name) => {
    const rest = ({ params }) => JSON.stringify({ ...params, [name]: null });
    const alike = settings.filter((each) => each.task === setting.task && rest(each) === rest(setting));
    const values = alike.filter((each) => typeof each.params[name] === "number")
      .flatMap((each) => pickedScores(each).map((score) => ({ ...score, x: each.params[name] })));
    const xs = unique(values.map((each) => each.x)), title = name.replaceAll("_", " ");
    const x = number("x", title, { axis: { values: xs, format: "~r" } });
    const subtitle = `But for the ${title}, as in ${setting.title}`;
    return xs.length > 1 ? [{ ...meanFigure(`${metric.title} against the ${title}`, values, metric, x, true), subtitle }] : [];
  });
}

function showFigures(place, name, specs) {
  for (const old of place.children) old.view?.finalize();
  place.replaceChildren(...specs.map(() => element("figure")));
  specs.forEach(({ caption, subtitle = pickedSetting().title, values, ...spec }, at) => {
    // A saved figure must say what it shows, so its title holds the dataset and the setting.
    const room = Math.floor(place.children[at].clientWidth / 7);
    const lines = (text) => text.match(new RegExp(`\\S.{0,${room}}(?=\\s|$)|\\S{1,${room}}`, "g"));
    const title = { text: lines(`${form.graph.value}: ${caption}`), subtitle: lines(subtitle), anchor: "start", subtitleFontSize: 11 };
    const autosize = { type: "fit-x", contains: "padding" };
    drawChart(place.children[at], { title, data: { values }, width: "container", autosize, ...spec }, name);
  });
}

// The page

function showStandings() {
  $("#standings").replaceChildren(...DATA.tasks.flatMap((task) => {
    const { headline, tables: [methods, winners] } = pickedMetric(task);
    const open = (dataset, column) => column && (() => {
      form.setting.value = settings.findIndex((each) => each.task === task) + column - 1;
      show(dataset);
      $("#scores").scrollIntoView();
    });
    const blocks = methods ? [tableBlock(methods, "standings", { keep: isPicked }), tableBlock(winners, "winners", { open })] : [];
    const text = DATA.tasks.length > 1 ? `${task.name}: ${headline}` : headline;
    return [element("p", { class: "headline" }, text), element("div", { class: "beside" }, ...blocks)];
  }));
}

function show(dataset = form.graph.value) {
  const setting = pickedSetting(), metric = pickedMetric(setting.task);
  form.graph.replaceChildren(...setting.datasets.map((name) => new Option(name, name, false, name === dataset)));
  const opener = (skipped) => (label, column) => {
    const cell = setting.cells.find((each) => each.label === label && each.dataset === setting.datasets[column - skipped]);
    return cell && (() => showCell(setting, cell));
  };
  const csv = () => setting.csv.filter((_, line) => line === 0 || isPicked(setting.cells[line - 1].label)).join("");
  const scores = pickedScores(setting);
  showStandings();
  $("#score-table").replaceChildren(tableBlock(setting.tables[metric.name], "scores", { keep: isPicked, open: opener(2), csv }));
  $("#time-table").replaceChildren(tableBlock(setting.times, "times", { keep: isPicked, open: opener(1) }));
  showFigures($("#score-figures"), "scores", scores.length ? [seedFigure(scores, metric), ...trendFigures(setting, metric)] : []);
  showFigures($("#time-figures"), "times", timeFigures(scores, metric));
}

function pickAll(checked) {
  for (const box of $("#methods").querySelectorAll("input")) box.checked = checked;
  show();
}

const metricTitles = new Map(DATA.tasks.flatMap((task) => Object.entries(task.metrics)));
form.metric.append(...[...metricTitles].map(([name, { title }]) => new Option(title, name)));
form.setting.append(...settings.map((each, at) => new Option(`${each.task.name}: ${each.name || "default"}`, at)));
$("#methods").append(
  ...DATA.styles.color.scale.domain.map((label) =>
    element("label", {}, element("input", { type: "checkbox", name: "row", value: label, checked: "checked" }), " ", label)),
  button("All", () => pickAll(true), "save"), button("None", () => pickAll(false), "save"));
$("#papers")?.append(...DATA.papers.map((table) => tableBlock(table, "published")));
form.addEventListener("change", () => show());
show();
