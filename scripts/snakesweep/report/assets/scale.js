// The range and the ticks of an axis of figures.
function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

// Times that span a wide range read better on a logarithmic axis. `share` gives 0 to 1.
function scaleOf(values, mayBeLog) {
  const [low, high] = extent(values);
  const log = mayBeLog && low > 0 && high / low > 8;
  const along = log ? Math.log10 : (value) => value / 2; // halved, as a whole range may overflow
  const share = (value) => (high > low ? (along(value) - along(low)) / (along(high) - along(low)) : 0.5);
  return { low, high, log, share };
}

// Round values with their texts, as many as fit into `pixels`.
function ticksOf({ low, high, log }, pixels, isUpright = false) {
  for (let most = 8; ; most--) {
    const values = (log ? logTicks : evenTicks)(low, high, most);
    const texts = values.map(formatter(values, 3));
    const each = isUpright ? 45 : 24 + 7 * Math.max(...texts.map((text) => text.length));
    if (most === 2 || values.length * each <= pixels) return { values, texts };
  }
}

function evenTicks(low, high, most) {
  const rough = high / most - low / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: most + 1 }, (_, at) => (first + at) * step).filter((value) => value <= high);
  return [...new Set(values.length > 1 ? values : [low, high])];
}

function logTicks(low, high, most) {
  const from = Math.floor(Math.log10(low)), decades = Math.ceil(Math.log10(high)) - from + 1;
  const within = (factors) => Array.from({ length: decades }, (_, at) => factors.map((f) => f * 10 ** (from + at)))
    .flat().filter((value) => value >= low && value <= high);
  const values = [[1, 2, 5], [1, 3]].map(within).find((found) => found.length <= most) ?? within([1]);
  return values.length > 1 ? values.filter((_, at) => at % Math.ceil(values.length / most) === 0) : [low, high];
}
