// The progress of the search, the trade-off, and the gain on each instance.
const dots = (count) => ({ mode: "markers", marker: { color: colour("worst"), size: count > 300 ? 3 : 6 } });
const steps = () => ({ mode: "lines", hoverinfo: "skip", line: { color: colour("good"), shape: "hv", width: 2 } });
const leaders = () => ({ mode: "markers", marker: { color: colour("good"), size: 9 } });

function drawProgress() {
  const chart = data.progress, values = [...chart.points, ...chart.line].map((point) => point[1]);
  const show = formatter(values, 5);
  const trace = (points, style) => ({
    x: points.map((p) => p[0]), y: points.map((p) => p[1]), hoverinfo: "text",
    hovertext: points.map((p) => `id ${plain(p[2])}<br>${show(p[1])}`), ...style,
  });
  const held = chart.line.slice(-1).map(([, value, id]) => [chart.end, value, id]);
  draw("progress", [trace(chart.points, dots(chart.points.length)), trace([...chart.line, ...held], steps()), trace(chart.line, leaders())], {
    xaxis: { title: { text: chart.timed ? "seconds of sweeping" : "configs measured" }, rangemode: "tozero" },
    yaxis: { title: { text: plain(data.label) }, ...figureAxis(values, data.timed, 280, true) },
  });
}

// Of a front in more objectives, the points that are a front in these two.
function frontOfPair(points, x, y, signs) {
  const ahead = (side, a, b) => signs[side] * (b.values[side] - a.values[side]);
  const kept = [];
  for (const point of [...points].sort((a, b) => ahead(x, a, b) || ahead(y, a, b))) {
    if (!kept.length || ahead(y, point, kept.at(-1)) < 0) kept.push(point);
  }
  return kept;
}

function drawTradeoff() {
  const chart = data.tradeoff, [x, y] = [Number(byId("across")?.value ?? 0), Number(byId("up")?.value ?? 1)];
  const values = (side) => [...chart.points, ...chart.over, ...chart.front, ...chart.marked].map((p) => p.values[side]);
  const shows = places(chart.labels).map((side) => formatter(values(side)));
  const hover = (p) => [`<b>id ${plain(p.id)}</b>`, ...chart.labels.map((label, side) => `${plain(label)} ${shows[side](p.values[side])}`)];
  const trace = (points, style) => ({
    x: points.map((p) => p.values[x]), y: points.map((p) => p.values[y]),
    hoverinfo: "text", hovertext: points.map((p) => hover(p).join("<br>")), ...style,
  });
  const axis = (side, ...room) => ({
    title: { text: `${plain(chart.labels[side])} (${chart.signs[side] > 0 ? "higher" : "lower"} is better)` },
    ...figureAxis(values(side), true, ...room),
  });
  const { share } = scaleOf(values(x), true);
  draw("tradeoff", [
    trace(chart.points, dots(chart.points.length)),
    trace(chart.over, { mode: "markers", marker: { color: colour("bad"), symbol: "x", size: chart.over.length > 300 ? 4 : 8 } }),
    trace(frontOfPair(chart.front, x, y, chart.signs), steps()),
    trace(chart.front, leaders()),
    trace(chart.marked, {
      mode: "markers+text", text: chart.marked.map((p) => p.role), cliponaxis: false, textfont: { color: colour("ink") },
      textposition: chart.marked.map((p) => (share(p.values[x]) > 0.7 ? "top left" : "top right")),
      marker: { color: colour("mark"), symbol: "circle-open", size: 16, line: { width: 2 } },
    }),
  ], { xaxis: axis(x, byId("tradeoff").clientWidth - 90), yaxis: axis(y, 320, true) });
}

function drawGains() {
  const { points, relative } = data.gains, gains = points.map((point) => point.gain);
  const [good, bad, same] = ["good", "bad", "worst"].map(colour);
  const verdict = (p) => (p.gain ? `${p.change} ${p.gain > 0 ? "better" : "worse"}` : "the same");
  draw("gains", [{
    x: places(points), y: gains, mode: "markers", hoverinfo: "text",
    hovertext: points.map((p) => `<b>${plain(p.instance)}</b><br>${verdict(p)}<br>winner ${p.winner}<br>baseline ${p.baseline}`),
    marker: {
      size: points.length > 100 ? 5 : 10,
      color: gains.map((gain) => (gain > 0 ? good : gain < 0 ? bad : same)),
      symbol: points.map((p) => (p.source === "unseen" ? "circle-open" : "circle")),
    },
  }], {
    xaxis: { title: { text: "instances, from the worst to the best" }, showticklabels: false, showgrid: false },
    yaxis: {
      title: { text: relative ? "gain (%)" : "gain" }, ...figureAxis([0, ...gains], false, 260, true),
      zeroline: true, zerolinecolor: colour("soft"),
    },
  });
}
