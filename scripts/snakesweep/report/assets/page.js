"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const colour = { good: "#0b7568", mean: "#3d5a80", worst: "#a9b4be", grid: "#edf0f2", ink: "#1c2630" };

// Plotly reads tags and entities in every label, and a user's text must stay text.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const short = (text) => plain(text.length > 18 ? text.slice(0, 17) + "…" : text);
const number = (value, digits = 5) => (value === null ? "none" : String(Number(value.toPrecision(digits))));
const places = (list) => list.map((_, index) => index);

function draw(id, traces, layout) {
  const axis = { gridcolor: colour.grid, zeroline: false, automargin: true };
  Plotly.react(byId(id), traces, {
    margin: { l: 8, r: 8, t: 12, b: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#5b6875" },
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  }, { displayModeBar: false, responsive: true });
}

// Times that span a wide range read better on a logarithmic axis.
function scale(values, timed) {
  const low = Math.min(...values), high = Math.max(...values);
  const log = timed && low > 0 && high / low > 8;
  const [from, to] = log ? [Math.log10(low), Math.log10(high)] : [low, high];
  const pad = 0.06 * (to - from) || 0.05 * Math.abs(to) || 1;
  const ticks = log ? { dtick: to - from < 2.5 ? "D2" : 1, tickformat: "~g" } : {};
  return { type: log ? "log" : "linear", range: [from - pad, to + pad], ...ticks };
}

function drawAxes() {
  const known = data.axes.flatMap((axis) => axis.points).filter((point) => point.count);
  const shared = scale(known.flatMap((point) => [point.best, point.worst]), data.timed);
  data.axes.forEach((axis, index) => {
    const x = places(axis.points);
    const hover = axis.points.map((p, i) =>
      `<b>${plain(axis.labels[i])}</b><br>best ${number(p.best)}<br>mean ${number(p.mean)}` +
      `<br>worst ${number(p.worst)}<br>${p.count} results, ${p.excluded} excluded`);
    const series = (name, ink) => ({
      x, y: axis.points.map((point) => point[name]), hovertext: hover, hoverinfo: "text",
      mode: axis.numeric ? "lines+markers" : "markers",
      line: { color: ink, width: 1.5 }, marker: { color: ink, size: x.length > 16 ? 4 : 8 },
    });
    const stems = {
      x: x.flatMap((at) => [at, at, null]), y: axis.points.flatMap((p) => [p.best, p.worst, null]),
      mode: "lines", line: { color: "#dde3e8", width: x.length > 16 ? 1 : 3 }, hoverinfo: "skip",
    };
    const shown = x.filter((at) => at % Math.ceil(x.length / 6) === 0 || x.length <= 8);
    const tick = (at) => (axis.points[at].lo === undefined ? short(axis.labels[at]) : "~" + number(axis.points[at].value, 2));
    draw(`axis-${index}`, [stems, series("worst", colour.worst), series("mean", colour.mean), series("best", colour.good)], {
      xaxis: {
        range: [-0.5, x.length - 0.5], showgrid: false, tickvals: shown,
        ticktext: shown.map((at) => `${tick(at)}<br><span style="font-size:10px;color:#84919d">${axis.points[at].count}</span>`),
      },
      yaxis: { ...shared },
      shapes: axis.winner === null ? [] : [{
        type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0: axis.winner - 0.35, x1: axis.winner + 0.35,
        fillcolor: "rgba(11,117,104,0.09)", line: { width: 0 },
      }],
    });
  });
}

function drawHeatmap() {
  const heatmap = data.heatmaps[byId("pair").value];
  const column = { best: 4, mean: 5, worst: 6 }[byId("statistic").value];
  const named = (name) => data.axes.find((axis) => axis.param === name);
  let [across, down] = [named(heatmap.param_a), named(heatmap.param_b)];
  const turned = down.labels.length > across.labels.length !== byId("heatmap").clientWidth < 500;
  if (turned) [across, down] = [down, across];
  const grid = (fill) => down.labels.map(() => across.labels.map(() => fill));
  const [z, failed, hover, marks] = [grid(null), grid(null), grid("untested"), grid("·")];
  const values = heatmap.cells.map((cell) => cell[column]).filter((value) => value !== null);
  const log = scale(values, data.timed).type === "log";
  const ends = [Math.min(...values), Math.max(...values)].sort((a, b) => data.sign * (b - a));
  [byId("best-cell").textContent, byId("worst-cell").textContent] = ends.map((value) => number(value, 4));
  const roomy = byId("heatmap").clientWidth / across.labels.length > 56 && down.labels.length <= 24;
  for (const cell of heatmap.cells) {
    const [x, y] = turned ? [cell[1], cell[0]] : [cell[0], cell[1]];
    const [count, excluded, value] = [cell[2], cell[3], cell[column]];
    if (count) {
      z[y][x] = data.sign * (log ? Math.log(value) : value);
      marks[y][x] = roomy ? number(value, 4) : "";
      hover[y][x] = `${byId("statistic").value} ${number(value)}<br>${count} results, ${excluded} excluded`;
    } else if (excluded) {
      [failed[y][x], marks[y][x], hover[y][x]] = [1, "×", `all ${excluded} failed or were capped`];
    }
  }
  const filled = z.flat().filter((value) => value !== null);
  const [low, high] = [Math.min(...filled), Math.max(...filled)];
  const cells = places(down.labels).flatMap((y) => places(across.labels).map((x) => [x, y]));
  const ink = ([x, y]) => (failed[y][x] ? "#9c2218" : z[y][x] === null ? colour.worst : z[y][x] > low + 0.65 * (high - low) ? "#fff" : colour.ink);
  const layer = { type: "heatmap", xgap: 2, ygap: 2, showscale: false, hoverinfo: "skip" };
  const side = (axis) => ({
    title: { text: plain(axis.param) }, tickvals: places(axis.labels), ticktext: axis.labels.map(short),
    range: [-0.5, axis.labels.length - 0.5], showgrid: false, ticks: "",
  });
  const height = Math.min(90 + Math.max(down.labels.length * 34, 170), 760);
  byId("heatmap").style.height = `${height}px`;
  draw("heatmap", [
    { ...layer, z, colorscale: [[0, "#f6e3a1"], [0.5, "#8cc7a1"], [1, colour.good]] },
    { ...layer, z: failed, zmin: 0, zmax: 1, colorscale: [[0, "#f3c6c2"], [1, "#f3c6c2"]] },
    {
      mode: "text", x: cells.map(([x]) => x), y: cells.map(([, y]) => y),
      text: cells.map(([x, y]) => marks[y][x]), textfont: { color: cells.map(ink), size: 13 }, hoverinfo: "text",
      hovertext: cells.map(([x, y]) => `<b>${plain(across.labels[x])}, ${plain(down.labels[y])}</b><br>${hover[y][x]}`),
    },
  ], { height, xaxis: side(across), yaxis: side(down) });
}

function drawScatter(id, chart, line, layout) {
  const trace = (points, style) => ({
    x: points.map((p) => p[0]), y: points.map((p) => p[1]), hoverinfo: "text",
    hovertext: points.map((p) => `id ${plain(p[2])}<br>${number(p[1])}`), ...style,
  });
  draw(id, [
    trace(chart.points, { mode: "markers", marker: { color: colour.worst, size: chart.points.length > 300 ? 3 : 6 } }),
    trace(line, { mode: "lines", hoverinfo: "skip", line: { color: colour.good, shape: "hv", width: 2 } }),
    trace(chart.line, { mode: "markers", marker: { color: colour.good, size: 8 } }),
  ], layout);
}

function drawProgress(chart) {
  const held = chart.line.slice(-1).map(([, value, id]) => [chart.end, value, id]);
  drawScatter("progress", chart, [...chart.line, ...held], {
    xaxis: { title: { text: chart.timed ? "seconds of sweeping" : "configs measured" }, rangemode: "tozero" },
    yaxis: { title: { text: data.label }, ...scale([...chart.points, ...chart.line].map((p) => p[1]), data.timed) },
  });
}

function drawTradeoff(chart) {
  const title = (side) => `${plain(chart.labels[side])} (${chart.signs[side] > 0 ? "higher" : "lower"} is better)`;
  const values = (side) => [...chart.points, ...chart.line].map((point) => point[side]);
  drawScatter("tradeoff", chart, chart.line, {
    xaxis: { title: { text: title(0) }, ...scale(values(0), true) },
    yaxis: { title: { text: title(1) }, ...scale(values(1), true) },
  });
}

function sortBoard(heading) {
  const way = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
  const body = byId("board").tBodies[0];
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const compare = (a, b) => (Number.isNaN(a - b) ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
  const order = (a, b) => (a === "" || b === "" ? (a === "") - (b === "") : way * compare(a, b));
  body.append(...[...body.rows].sort((a, b) => order(text(a), text(b))));
}

if (byId("axes")) drawAxes();
if (byId("heatmap")) {
  drawHeatmap();
  for (const id of ["pair", "statistic"]) byId(id).addEventListener("change", drawHeatmap);
}
if (byId("progress")) drawProgress(data.progress);
if (byId("tradeoff")) drawTradeoff(data.tradeoff);
for (const heading of document.querySelectorAll("#board th")) heading.addEventListener("click", () => sortBoard(heading));
byId("copy")?.addEventListener("click", () => {
  getSelection().selectAllChildren(byId("command"));
  navigator.clipboard?.writeText(byId("command").textContent).then(
    () => { byId("copy").textContent = "Copied"; },
    () => { byId("copy").textContent = "Selected"; },
  );
});
