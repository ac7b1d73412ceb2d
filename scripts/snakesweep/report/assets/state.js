// What the reader has set. It outlasts a reload of this tab, but not the round.
const STATE_KEY = `snakesweep:${location.pathname}:${data.uid}`;
const state = { search: "", sort: null, page: 0, ranges: [], open: {}, chosen: {}, scrolled: {} };
try { Object.assign(state, JSON.parse(sessionStorage.getItem(STATE_KEY))); } catch { /* storage is forbidden */ }

const all = (selector) => [...document.querySelectorAll(selector)];
const recorded = (selector, read) => Object.fromEntries(all(selector).map((one) => [one.id, read(one)]));
// A pair's text ends in its share, which changes while the sweep runs.
const optionName = (option) => option.text.replace(/ \(interaction [^(]*$/, "");

function saveState() {
  state.open = recorded("details[id]", (details) => details.open);
  state.chosen = recorded("select", (select) => optionName(select.selectedOptions[0]));
  state.scrolled = recorded(".scroll[id]", (box) => [box.scrollLeft, box.scrollTop]);
  // By section, as those above it may have grown by the next load.
  const section = all("section").find((one) => one.getBoundingClientRect().bottom > 0);
  state.place = scrollY && section ? [section.id, section.getBoundingClientRect().top] : null;
  state.focus = document.activeElement.id;
  try { sessionStorage.setItem(STATE_KEY, JSON.stringify(state)); } catch { /* storage is forbidden */ }
}

function restoreControls() {
  for (const details of all("details[id]")) details.open = state.open[details.id] ?? details.open;
  for (const option of all("option")) {
    if (optionName(option) === state.chosen[option.parentNode.id]) option.selected = true;
  }
}

function restorePlace() {
  for (const [id, offsets] of Object.entries(state.scrolled)) byId(id)?.scrollTo(...offsets);
  if (state.focus) byId(state.focus)?.focus({ preventScroll: true });
  const section = state.place && byId(state.place[0]);
  if (!section) return;
  history.scrollRestoration = "manual";
  scrollBy(0, section.getBoundingClientRect().top - state.place[1]);
}
