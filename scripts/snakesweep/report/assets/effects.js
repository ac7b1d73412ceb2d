// The charts of each parameter, and the heatmap of a pair.
const signed = (change) => `${change > 0 ? "+" : ""}${rounded(100 * change, 3)}%`;

function drawEffects() {
  data.effects.forEach((effect, index) => drawEffect(`effect-${index}`, effect));
}

function drawEffect(id, { points, labels, numeric, marks }) {
  const x = places(points), percents = (name) => points.map((point) => 100 * point[name]);
  const [y, low, high] = ["change", "low", "high"].map(percents), ink = colour("mean");
  const isCurve = numeric && points.length > 6;
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const band = [{ ...edge, y: low }, { ...edge, y: high, fill: "tonexty", fillcolor: colour("mean-tint") }];
  const bars = { array: x.map((at) => high[at] - y[at]), arrayminus: x.map((at) => y[at] - low[at]), color: ink, thickness: 1.5 };
  const estimate = {
    x, y, mode: isCurve ? "lines" : "markers", line: { color: ink, width: 2 }, marker: { color: ink, size: 8 },
    error_y: { ...bars, visible: !isCurve }, hoverinfo: "text",
    hovertext: points.map((p, at) => `<b>${plain(labels[at])}</b><br>${signed(p.change)} (${signed(p.low)} to ${signed(p.high)})`),
  };
  const heightAt = (place) => y[Math.floor(place)] + (place % 1) * (y[Math.ceil(place)] - y[Math.floor(place)]);
  const roles = marks.winner === marks.baseline && "winner" in marks ? { "winner, baseline": marks.winner } : marks;
  const marked = Object.entries(roles).map(([role, place]) => ({
    x: [place], y: [heightAt(place)], text: [role], mode: "markers+text", hoverinfo: "skip", cliponaxis: false,
    textposition: `${role === "baseline" ? "top" : "bottom"} ${place > 0.6 * (x.length - 1) ? "left" : "right"}`,
    textfont: { color: colour("ink") },
    marker: { color: colour(role === "baseline" ? "soft" : "mark"), symbol: "circle-open", size: 16, line: { width: 2 } },
  }));
  const every = numeric ? Math.ceil((x.length - 1) / 5) : 1, shown = x.filter((at) => at % every === 0);
  const texts = numeric ? labels : shortened(labels, 16);
  draw(id, [...(isCurve ? band : []), estimate, ...marked], {
    xaxis: { range: [-0.5, x.length - 0.5], showgrid: false, tickvals: shown, ticktext: shown.map((at) => plain(texts[at])) },
    yaxis: { title: { text: "change (%)" }, ...figureAxis([0, ...low, ...high], false, 280, true), zeroline: true, zerolinecolor: colour("soft") },
  });
}

// More numbers than this are an ordered scale, which needs no label for each.
const LABELLED_NUMBERS = 40;
const labelStep = (axis) => (axis.numeric ? Math.ceil(axis.labels.length / LABELLED_NUMBERS) : 1);

function drawAxes() {
  if (!byId("plain").open) return;
  const known = data.axes.flatMap((axis, index) => (byId(`axis-${index}`) ? axis.points : [])).filter((point) => point.count);
  const ends = known.flatMap((point) => [point.best, point.worst]);
  // All heights come first, as a chart grows to that of its neighbours.
  const charted = [...data.axes.entries()].filter(([index]) => byId(`axis-${index}`));
  charted.forEach(([index, axis]) => {
    const lines = Math.ceil(axis.labels.length / labelStep(axis));
    byId(`axis-${index}`).style.height = `${44 + Math.max(lines * (lines > 12 ? 18 : 26), 110)}px`;
  });
  charted.forEach(([index, axis]) => drawAxis(`axis-${index}`, axis, ends));
}

function drawAxis(id, axis, ends) {
  const y = places(axis.points), show = formatter(axis.points.flatMap((p) => [p.best, p.mean, p.worst]), 5);
  const hovertext = axis.points.map((p, at) =>
    `<b>${plain(axis.labels[at])}</b><br>best ${show(p.best)}<br>mean ${show(p.mean)}` +
    `<br>worst ${show(p.worst)}<br>${p.count} results, ${p.excluded} excluded`);
  const every = labelStep(axis);
  const series = (name, ink, symbol) => ({
    x: axis.points.map((point) => point[name]), y, hovertext, hoverinfo: "text",
    mode: axis.numeric && name !== "worst" ? "lines+markers" : "markers",
    line: { color: colour(ink), width: 1 }, marker: { color: colour(ink), symbol, size: every > 1 ? 4 : 9 },
  });
  const stems = {
    x: axis.points.flatMap((p) => [p.best, p.worst, null]), y: y.flatMap((at) => [at, at, null]),
    mode: "lines", line: { color: colour("line"), width: every > 1 ? 1 : 3 }, hoverinfo: "skip",
  };
  const shown = y.filter((at) => at % every === 0);
  const labels = axis.numeric ? axis.labels : shortened(axis.labels, labelRoom(id));
  const tally = ({ count, excluded, cheap }) => (count ? counted(count) : cheap ? "↓" : excluded ? "×" : "0");
  const taken = 50 + 6.5 * Math.max(...labels.map((label) => label.length * (WIDE_LETTER.test(label) ? 2 : 1)));
  draw(id, [stems, series("worst", "worst", "circle-open"), series("mean", "mean", "diamond"), series("best", "good", "circle")], {
    xaxis: figureAxis(ends, data.timed, byId(id).clientWidth - taken),
    yaxis: {
      range: [y.length - 0.5, -0.5], showgrid: false, tickvals: shown,
      ticktext: shown.map((at) => `<b>${plain(labels[at])}</b> (${tally(axis.points[at])}) `),
    },
    shapes: axis.winner === null ? [] : [{
      type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, y0: axis.winner - 0.42, y1: axis.winner + 0.42,
      fillcolor: colour("good-tint"), line: { width: 0 },
    }],
  });
}

function drawHeatmap() {
  const heatmap = data.heatmaps[byId("pair").value], statistic = byId("statistic").value;
  const column = { best: 4, mean: 5, worst: 6 }[statistic], width = byId("heatmap").clientWidth;
  const named = (name) => data.axes.find((axis) => axis.param === name);
  let [across, down] = [named(heatmap.param_a), named(heatmap.param_b)];
  // The axis whose labels need more room goes down, where each has a line of its own.
  const turned = across.labels.join("    ").length > down.labels.join("    ").length;
  if (turned) [across, down] = [down, across];
  const grid = (fill) => down.labels.map(() => across.labels.map(() => fill));
  const [z, failed, hover, marks] = [grid(null), grid(null), grid("untested"), grid("·")];
  const values = heatmap.cells.map((cell) => cell[column]).filter((value) => value !== null);
  const scale = scaleOf(values, data.timed), show = formatter(values);
  const ends = (data.sign > 0 ? [scale.high, scale.low] : [scale.low, scale.high]).map((end) => show(values.length ? end : null));
  [byId("best-cell").textContent, byId("worst-cell").textContent] = ends;
  const longest = Math.max(0, ...values.map((value) => show(value).length));
  const roomy = (0.6 * width) / across.labels.length > 7.5 * longest;
  for (const cell of heatmap.cells) {
    const [x, y] = turned ? [cell[1], cell[0]] : [cell[0], cell[1]];
    const [count, excluded, value] = [cell[2], cell[3], cell[column]];
    if (count) {
      z[y][x] = data.sign > 0 ? scale.share(value) : 1 - scale.share(value);
      marks[y][x] = roomy ? show(value) : "";
      hover[y][x] = `${statistic} ${show(value)}<br>${count} results, ${excluded} excluded`;
    } else if (cell[7]) {
      [marks[y][x], hover[y][x]] = ["↓", `${cell[7]} left at a cheap level`];
    } else if (excluded) {
      [failed[y][x], marks[y][x], hover[y][x]] = [1, "×", `all ${excluded} failed or were capped`];
    }
  }
  const cells = places(down.labels).flatMap((y) => places(across.labels).map((x) => [x, y]));
  const [bad, soft] = ["bad", "soft"].map(colour);
  const isLight = (share) => (theme.isDark ? share > 0.6 : share < 0.86);
  const ink = ([x, y]) => (failed[y][x] ? bad : z[y][x] === null ? soft : isLight(z[y][x]) ? "#000" : "#fff");
  const layer = { type: "heatmap", xgap: 2, ygap: 2, zmin: 0, zmax: 1, showscale: false, hoverinfo: "skip" };
  const side = (axis) => ({
    title: { text: plain(axis.param) }, tickvals: places(axis.labels),
    ticktext: (axis.numeric ? axis.labels : shortened(axis.labels, labelRoom("heatmap"))).map(plain),
    range: [-0.5, axis.labels.length - 0.5], showgrid: false, ticks: "",
  });
  draw("heatmap", [
    { ...layer, z, colorscale: [[0, colour("heat-low")], [0.5, colour("heat-middle")], [1, colour("good")]] },
    { ...layer, z: failed, colorscale: [[0, colour("bad-tint")], [1, colour("bad-tint")]] },
    {
      mode: "text", x: cells.map(([x]) => x), y: cells.map(([, y]) => y),
      text: cells.map(([x, y]) => marks[y][x]), textfont: { color: cells.map(ink), size: 13 }, hoverinfo: "text",
      hovertext: cells.map(([x, y]) => `<b>${plain(across.labels[x])}, ${plain(down.labels[y])}</b><br>${hover[y][x]}`),
    },
  ], {
    height: 110 + Math.max(down.labels.length * (down.labels.length > 16 ? 18 : 32), 150),
    xaxis: side(across), yaxis: { ...side(down), range: [down.labels.length - 0.5, -0.5] },
  });
}
