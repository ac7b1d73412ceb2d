// The page's data, and figures and labels as text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const places = (list) => list.map((_, index) => index);
const counted = (count) => count.toLocaleString("en");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const MOST_DIGITS = 12;

function rounded(value, digits) {
  const isWhole = Math.abs(value) >= 10 ** (digits - 1) && Math.abs(value) < 1e15;
  const number = isWhole ? Math.round(value) : Number(value.toPrecision(digits));
  if (!Number.isFinite(number)) return value.toPrecision(digits);
  return Math.abs(number) >= 1e15 ? number.toExponential() : String(number);
}

// For figures that are read side by side: it shows the digits that tell them apart.
function formatter(values, fewest = 4) {
  const known = [...new Set(values)].filter((value) => value !== null);
  const kinds = (digits) => new Set(known.map((value) => rounded(value, digits))).size;
  const wanted = kinds(MOST_DIGITS);
  let digits = fewest;
  while (digits < MOST_DIGITS && kinds(digits) < wanted) digits++;
  return (value) => (value === null ? "none" : rounded(value, digits));
}

// East Asian letters take the room of two.
const WIDE_LETTER = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60]/;

// Labels of about `room` characters, each of which keeps the part that sets it apart.
function shortened(labels, room) {
  if (labels.some((label) => WIDE_LETTER.test(label))) room = Math.ceil(room / 2);
  const texts = labels.map((label) => [...label]);
  const shared = (a, b) => {
    let length = 0;
    while (length < a.length && a[length] === b[length]) length++;
    return length;
  };
  const cut = (text, length) => (text.length > length ? [...text.slice(0, length - 1), "…"] : text).join("");
  const short = texts.map((text) => {
    const common = Math.max(0, ...texts.map((other) => (other === text ? 0 : shared(text, other))));
    if (text.length <= room || common < room - 3) return cut(text, room);
    const head = Math.floor(room / 4), rest = room - head - 1;
    const from = Math.min(Math.max(common - Math.floor(rest / 3), head), text.length - rest);
    return `${text.slice(0, head).join("")}…${cut(text.slice(from), rest)}`;
  });
  return short.map((text, at) => (short.indexOf(text) === short.lastIndexOf(text) ? text : `${text} #${at + 1}`));
}

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const asNumber = (cell) => (typeof cell === "number" ? cell : NUMBER.test(cell) ? Number(cell) : NaN);
const collator = new Intl.Collator("en", { numeric: true });

// No value comes first, then numbers, then text.
function compareCells(a, b) {
  if (a === null || b === null) return (b === null) - (a === null);
  const x = asNumber(a), y = asNumber(b);
  return Number.isNaN(x) - Number.isNaN(y) || x - y || collator.compare(a, b) || (a > b) - (a < b);
}
