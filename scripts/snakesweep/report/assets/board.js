// The leaderboard: every row is searched and sorted, and one page of them is in the document.
const PAGE_ROWS = 25;
const decoded = (column) => column.values ?? column.codes.map((code) => column.levels[code]);
const columns = data.board.columns.map((column) => ({ ...column, cells: decoded(column) }));
const [idColumn, objectiveColumn, notesColumn] = columns;
const everyRow = places(idColumn.cells), logNames = decoded(data.board.logs);
const hasResult = (row) => data.board.evidence.includes(notesColumn.cells[row]);
// The time of a capped run, or the score of a wrong answer, is no value of the objective.
objectiveColumn.cells = objectiveColumn.cells.map((cell, row) => (hasResult(row) ? cell : null));
// A raced row with fewer runs than this may owe its figures to luck.
const FEW_RUNS = 3, runCounts = columns.find((column) => column.name === "rep_done").cells;
const doubtOf = (row) => (!hasResult(row) ? 2 : Number(notesColumn.cells[row] === "raced" && runCounts[row] < FEW_RUNS));
let matching = everyRow;

// A column's distinct values in order, and each row's place among them.
function ordered(column) {
  if (!column.order) {
    const values = [...new Set(column.cells)].sort(compareCells);
    const place = new Map(values.map((value, at) => [value, at]));
    column.order = { values, ranks: column.cells.map((cell) => place.get(cell)) };
  }
  return column.order;
}

const COMPARISONS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };

const SECONDS = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600 };
// What the search could not make sense of.
let misread = "";

function quantity(text) {
  const [, number, unit] = text.match(/^(.*?)(ns|us|ms|s|min|h)?$/);
  return asNumber(number) * (SECONDS[unit] ?? 1);
}

// A word is `name=value`, `name!=value`, `name<number` and the like, or text that any cell may hold.
function wordTest(word) {
  const [, name, sign, wanted] = word.match(/^(.+?)(<=|>=|!=|==?|<|>)(.*)$/) ?? [];
  const named = (same) => columns.find((column) => same(column.name));
  const column = name && (named((own) => own === name) ?? named((own) => own.toLowerCase() === name.toLowerCase()));
  const lower = (cell) => String(cell ?? "").toLowerCase();
  if (!column) {
    const text = lower(word), holds = (row) => columns.some(({ cells }) => lower(cells[row]).includes(text));
    const advice = name ? `No column is named ${name}` : `No cell holds “${word}”. Each word must match: text, name=value or name<5`;
    if (!everyRow.some(holds)) misread ||= advice;
    return holds;
  }
  const number = quantity(wanted), { cells } = column;
  const equals = (row) => lower(cells[row]) === lower(wanted) || asNumber(cells[row]) === number;
  if (!(sign in COMPARISONS)) return (row) => equals(row) !== (sign === "!=");
  if (Number.isNaN(number)) misread = `${name}${sign} needs a number, or a time such as 2s`;
  // A run that was cut short says nothing of whether its config meets a limit.
  return (row) => (!column.figures || hasResult(row)) && COMPARISONS[sign](asNumber(cells[row]), number);
}

// The first and the last of a column's ordered values that the reader has kept; null for no filter.
function keptRange(column) {
  const range = state.ranges.find((one) => one.name === column.name);
  if (!range) return null;
  const { values } = ordered(column), first = values.findIndex((value) => compareCells(value, range.from) >= 0);
  return [first < 0 ? values.length : first, values.findLastIndex((value) => compareCells(value, range.to) <= 0)];
}

function selectRows() {
  const tests = columns.filter(keptRange).map((column) => {
    const [first, last] = keptRange(column), { ranks } = ordered(column);
    return (row) => ranks[row] >= first && ranks[row] <= last;
  });
  misread = "";
  tests.push(...state.search.replace(/\s*(<=|>=|!=|==?|<|>)\s*/g, "$1").split(/\s+/).filter(Boolean).map(wordTest));
  matching = everyRow.filter((row) => tests.every((test) => test(row)));
}

function sortedRows() {
  const column = columns.find((one) => one.name === state.sort?.name);
  const surestFirst = (a, b) => doubtOf(a) - doubtOf(b);
  if (!column) return matching.length < everyRow.length ? [...matching].sort(surestFirst) : matching;
  const { ranks } = ordered(column), { cells } = column;
  return [...matching].sort((a, b) => (cells[a] === null) - (cells[b] === null) || (column.figures && surestFirst(a, b)) || state.sort.way * (ranks[a] - ranks[b]));
}

function logLinks(row) {
  const name = (logNames[row][0] === "+" ? idColumn.cells[row] : "") + logNames[row].slice(1);
  const link = (text, file) => element("a", { href: `${data.round_url}/runs/${encodeURIComponent(name)}/${file}` }, text);
  return name ? [link("stdout", "stdout.txt"), " ", link("stderr", "stderr.txt"), " ", link("folder", "")] : [];
}

// The links follow the parameters if those are few, and else precede them, so that they are in view.
function withLogs(cells, logs) {
  const last = columns.findLastIndex((column) => column.param), notes = columns.indexOf(notesColumn);
  const at = (last > notes && last <= notes + 6 ? last : notes) + 1;
  return [...cells.slice(0, at), logs, ...cells.slice(at)];
}

function drawBoard() {
  const pages = Math.ceil(matching.length / PAGE_ROWS);
  state.page = Math.max(Math.min(state.page, pages - 1), 0);
  const first = state.page * PAGE_ROWS, rows = sortedRows().slice(first, first + PAGE_ROWS);
  const shows = columns.map(({ figures, cells }) => (figures ? formatter(rows.map((row) => cells[row]), 5) : String));
  byId("board").tBodies[0].replaceChildren(...rows.map((row) => {
    const id = idColumn.cells[row];
    const cells = columns.map((column, at) => element("td", {}, column.cells[row] === null ? "–" : shows[at](column.cells[row])));
    if (id === data.baseline) cells[0].append(element("span", { className: "tag edge" }, "baseline"));
    const className = id === data.winner ? "winner" : hasResult(row) ? notesColumn.cells[row] : "excluded";
    return element("tr", { className }, ...withLogs(cells, element("td", {}, ...logLinks(row))));
  }));
  const among = matching.length < everyRow.length ? ` that match, among ${counted(everyRow.length)}` : "";
  byId("shown").textContent = rows.length
    ? `${counted(first + 1)} to ${counted(first + rows.length)} of ${counted(matching.length)}${among}` : misread || "No row matches";
  // Not `disabled`, which would take the keyboard's focus away.
  byId("previous").setAttribute("aria-disabled", state.page === 0);
  byId("next").setAttribute("aria-disabled", state.page >= pages - 1);
  byId("clear").setAttribute("aria-disabled", !state.search && !state.ranges.length);
  columns.forEach(({ name, heading }) => {
    heading.setAttribute("aria-sort", name !== state.sort?.name ? "none" : state.sort.way > 0 ? "ascending" : "descending");
  });
}

function filtersChanged() {
  state.page = 0;
  selectRows();
  drawBoard();
  if (byId("parallel")) drawSelection();
}

// Ascending, descending, then the leaderboard's own order again.
function sortBy(name) {
  const way = state.sort?.name === name ? state.sort.way : 0;
  state.sort = way < 0 ? null : { name, way: way ? -1 : 1 };
  state.page = 0;
  drawBoard();
}

function startBoard() {
  columns.forEach((column, at) => {
    const button = element("button", { type: "button", id: `sort-${at}` }, column.name);
    column.heading = element("th", { scope: "col", onclick: () => sortBy(column.name) }, button);
  });
  byId("board").tHead.rows[0].append(...withLogs(columns.map((column) => column.heading), element("th", { scope: "col" }, "logs")));
  byId("search").value = state.search;
  byId("search").addEventListener("input", () => { state.search = byId("search").value; filtersChanged(); });
  byId("clear").addEventListener("click", () => { state.search = byId("search").value = ""; state.ranges = []; filtersChanged(); });
  byId("previous").addEventListener("click", () => { state.page--; drawBoard(); });
  byId("next").addEventListener("click", () => { state.page++; drawBoard(); });
  selectRows();
  drawBoard();
}
