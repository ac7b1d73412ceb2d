// Starts the page.
function drawCharts() {
  const charts = { tradeoff: drawTradeoff, gains: drawGains, effects: drawEffects, axes: drawAxes, heatmap: drawHeatmap, progress: drawProgress, parallel: layOutParallel };
  for (const [id, drawChart] of Object.entries(charts)) if (byId(id)) drawChart();
}

function showTheme() {
  theme.apply();
  byId("theme").setAttribute("aria-pressed", theme.isDark);
  drawCharts();
}

async function copy(button) {
  const code = byId(button.dataset.copy);
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}

if (data.live) followSweep(data.live);
byId("sections").append(...all("section[id]:not(#answer)").map((section) =>
  element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent)));
restoreControls();
if (byId("board")) startBoard();
showTheme();
restorePlace();

addEventListener("pagehide", saveState);
theme.system.addEventListener("change", showTheme);
byId("theme").addEventListener("click", () => { theme.toggle(); showTheme(); });
byId("plain")?.addEventListener("toggle", drawAxes);
byId("filters")?.addEventListener("toggle", layOutParallel);
for (const id of ["pair", "statistic"]) byId(id)?.addEventListener("change", drawHeatmap);
for (const id of ["across", "up"]) byId(id)?.addEventListener("change", drawTradeoff);
for (const button of all("[data-copy]")) button.addEventListener("click", () => copy(button));

let drawnWidth = byId("answer").clientWidth;
new ResizeObserver(() => requestAnimationFrame(() => {
  if (drawnWidth === byId("answer").clientWidth) return;
  drawnWidth = byId("answer").clientWidth;
  drawCharts();
})).observe(byId("answer"));
