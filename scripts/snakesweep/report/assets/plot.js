// What the Plotly charts share.
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags and entities in every label, and a user's text must stay text.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function draw(id, traces, layout) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, fixedrange: true };
  const spaced = (own) => ({ ...axis, ...own, title: { standoff: 12, ...own.title } });
  const box = byId(id);
  if (layout.height) box.style.height = `${layout.height}px`;
  Plotly.react(box, traces, {
    width: box.clientWidth,
    height: box.clientHeight,
    margin: { l: 8, r: 16, t: 12, b: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("soft") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("worst"), font: { color: colour("ink") } },
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
    ...layout,
    xaxis: spaced(layout.xaxis),
    yaxis: spaced(layout.yaxis),
  }, { displayModeBar: false });
}

function figureAxis(values, mayBeLog, pixels, isUpright = false) {
  const scale = scaleOf(values, mayBeLog), ticks = ticksOf(scale, pixels, isUpright);
  const [from, to] = [scale.low, scale.high].map((end) => (scale.log ? Math.log10(end) : end));
  const pad = 0.07 * to - 0.07 * from || 0.05 * Math.abs(to) || 1;
  return {
    type: scale.log ? "log" : "linear", range: [from - pad, to + pad],
    tickvals: ticks.values, ticktext: ticks.texts, tickangle: 0, ticklabeloverflow: "allow",
  };
}

// How many characters a label beside this chart may have.
const labelRoom = (id) => Math.min(Math.max(Math.floor(byId(id).clientWidth / 16), 16), 48);
