// Parallel coordinates. The axes lie one below another, so that any number of them fits a phone.
const MOST_AXES = 24, WIDE_AXES = 8, MOST_LINES = 1000, EVENLY_SPACED = 12;
// In pixels: the margin at each end of an axis, its line's depth, a line of labels, and a character.
const INSET = 14, LINE_AT = 26, LABEL_LINE = 16, LETTER = 6.6;
let parallelAxes = [];

function layOutParallel() {
  const box = byId("parallel"), focused = document.activeElement.id;
  if (!box.clientWidth || !byId("filters").open) return;
  const varying = data.axes.map((axis) => columns.find((column) => column.param === axis.param));
  parallelAxes = [objectiveColumn, ...varying.slice(0, varying.length > MOST_AXES ? WIDE_AXES : MOST_AXES)].map((column, at) => parallelAxis(column, at, box.clientWidth));
  box.replaceChildren(box.firstChild, ...parallelAxes.map((axis) => axis.node));
  if (focused.startsWith("filter-")) byId(focused).focus({ preventScroll: true });
  drawSelection();
}

function parallelAxis(column, at, width) {
  const { values, ranks } = ordered(column), known = values.filter((value) => value !== null);
  const show = column.figures ? formatter(known) : String;
  const text = (value) => (value !== null ? show(value) : column.figures ? "no result" : "not set");
  const numbers = known.map(asNumber), isNumeric = !numbers.some(Number.isNaN);
  const isCrowded = known.length > EVENLY_SPACED || LETTER * known.join("  ").length > 2 * width;
  const isScale = isNumeric && known.length > 1 && (column.figures || isCrowded);
  const { xs, labels } = isScale
    ? alongScale(values, scaleOf(numbers, !column.figures || data.timed), text(null), width)
    : evenlySpaced(values.map(text), isNumeric, width);
  const [title, brush] = [element("b"), element("i")];
  const node = element("div", { className: "axis", id: `filter-${at}`, tabIndex: 0 }, element("hr"), brush, title);
  node.setAttribute("role", "group");
  node.setAttribute("aria-describedby", "filter-help");
  title.setAttribute("aria-live", "polite");
  for (const { label, x, line } of labels) {
    const half = (LETTER * label.length) / 2 + 3, tick = element("span", {}, label);
    tick.style.cssText = `left: ${Math.min(Math.max(x, half), width - half)}px; top: ${LINE_AT + 8 + line * LABEL_LINE}px; transform: translateX(-50%)`;
    node.append(tick);
  }
  node.style.height = `${76 + LABEL_LINE * Math.max(...labels.map((one) => one.line))}px`;
  const axis = { column, values, ranks, xs, text, node, title, brush, fan: isScale ? 0 : Math.min(everyRow.length / 10, 14, width / values.length / 3) };
  listenToPointer(axis);
  node.addEventListener("keydown", (event) => moveByKey(axis, event));
  return axis;
}

function alongScale(values, scale, missing, width) {
  const start = values[0] === null ? 100 : INSET, length = width - INSET - start;
  const x = (value) => (value === null ? INSET : start + length * scale.share(asNumber(value)));
  const ticks = ticksOf(scale, length), labels = ticks.values.map((value, at) => ({ label: ticks.texts[at], x: x(value), line: 0 }));
  return { xs: values.map(x), labels: values[0] === null ? [{ label: missing, x: INSET, line: 0 }, ...labels] : labels };
}

// Labels that do not fit side by side take turns on up to four lines.
function evenlySpaced(texts, isNumeric, width) {
  const slot = width / texts.length, xs = places(texts).map((at) => slot * (at + 0.5));
  const every = Math.ceil(12 / slot), shown = places(texts).filter((at) => at % every === 0);
  const longest = Math.max(...shown.map((at) => texts[at].length));
  const lines = Math.min(Math.ceil((LETTER * Math.min(longest, 24) + 8) / (slot * every)), 4, shown.length);
  const room = Math.max(Math.floor((slot * every * (lines + 1)) / 2 / LETTER) - 1, 6);
  const labels = isNumeric ? shown.map((at) => texts[at]) : shortened(shown.map((at) => texts[at]), room);
  return { xs, labels: shown.map((at, turn) => ({ label: labels[turn], x: xs[at], line: turn % lines })) };
}

// Kept by value and not by place, as a running sweep adds values.
function keep(axis, range) {
  const { name } = axis.column;
  state.ranges = state.ranges.filter((one) => one.name !== name);
  if (range) state.ranges.push({ name, from: axis.values[range[0]], to: axis.values[range[1]] });
  filtersChanged();
}

function listenToPointer(axis) {
  const { node, xs } = axis, xOf = (event) => event.clientX - node.getBoundingClientRect().left;
  const nearest = (x) => xs.reduce((best, own, at) => (Math.abs(own - x) < Math.abs(xs[best] - x) ? at : best), 0);
  let start = null, isDrag = false;
  node.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    [start, isDrag] = [xOf(event), false];
    node.setPointerCapture(event.pointerId);
  });
  node.addEventListener("pointermove", (event) => {
    if (start === null || !(isDrag ||= Math.abs(xOf(event) - start) > 8)) return;
    const range = [nearest(start), nearest(xOf(event))].sort((a, b) => a - b);
    if (String(range) !== String(keptRange(axis.column))) keep(axis, range);
  });
  node.addEventListener("pointerup", () => {
    if (start !== null && !isDrag) {
      const at = nearest(start), range = keptRange(axis.column);
      keep(axis, range && range[0] <= at && at <= range[1] ? null : [at, at]);
    }
    start = null;
  });
  node.addEventListener("pointercancel", () => { start = null; }); // the finger scrolls the page
}

function moveByKey(axis, event) {
  if (event.key === "Escape") return keep(axis, null);
  const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key], end = axis.values.length - 1;
  if (!way || event.altKey || event.metaKey) return;
  event.preventDefault();
  const step = way * Math.ceil(end / 40), within = (at, low, high) => Math.min(Math.max(at, low), high);
  const [first, last] = (keptRange(axis.column) ?? [0, end]).map((at) => within(at, 0, end));
  const range = event.shiftKey ? [first, within(last + step, first, end)] : [within(first + step, 0, last), last];
  keep(axis, range[0] === 0 && range[1] === end ? null : range);
}

function drawSelection() {
  if (!parallelAxes.length || !byId("filters").open) return;
  for (const { column, xs, values, text, node, title, brush } of parallelAxes) {
    const range = keptRange(column), ends = range && range[0] <= range[1] ? [...new Set(range)] : [];
    title.textContent = column.name + (range ? `: ${ends.map((at) => text(values[at])).join(" to ") || "nothing"}` : "");
    node.setAttribute("aria-label", `Filter by ${title.textContent}`);
    brush.hidden = !ends.length;
    if (ends.length) brush.style.cssText = `left: ${xs[range[0]] - 8}px; width: ${xs[range[1]] - xs[range[0]] + 16}px`;
  }
  drawLines();
  byId("parallel-note").textContent = [
    matching.length > MOST_LINES ? `The lines are a sample of the ${counted(matching.length)} rows, with the best; the filters apply to all.` : "",
    data.axes.length > MOST_AXES ? `These are the ${WIDE_AXES} most important parameters; the search takes any.` : "",
  ].join(" ");
}

function drawLines() {
  const canvas = byId("parallel").firstChild, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  const ys = parallelAxes.map((axis) => axis.node.offsetTop + LINE_AT);
  const stroke = (row, ink, alpha, lineWidth) => {
    Object.assign(pen, { strokeStyle: ink, globalAlpha: alpha, lineWidth });
    pen.beginPath();
    // Rows that share a value fan out a little, or a thousand would look like one.
    const aside = ((row * 0.618) % 1) - 0.5;
    parallelAxes.forEach(({ xs, ranks, fan }, at) => pen.lineTo(xs[ranks[row]] + fan * aside, ys[at]));
    pen.stroke();
  };
  const sample = (rows, most) => rows.filter((_, at) => at % Math.ceil(rows.length / most) === 0);
  const [good, grey, mark] = ["good", "worst", "mark"].map(colour);
  if (matching.length < everyRow.length) for (const row of sample(everyRow, 200)) stroke(row, grey, 0.1, 1);
  const best = MOST_LINES / 10, drawn = [...matching.slice(0, best), ...sample(matching.slice(best), MOST_LINES - best)];
  const strength = Math.min(4.5 / Math.sqrt(drawn.length), 0.9);
  for (const row of drawn.reverse()) {
    const merit = (1 - row / everyRow.length) ** 3;
    stroke(row, hasResult(row) ? good : grey, strength * (0.2 + 0.8 * merit), 1);
  }
  const winner = idColumn.cells.indexOf(data.winner);
  if (matching.includes(winner)) stroke(winner, mark, 1, 2.5);
}
