// The page of a running sweep. It cannot tell a long run from a killed sweep, so it says what it knows.
// All times are in seconds.
const SOONEST = 10, LATEST = 300, STALE_AFTER = 120, PAST_DEADLINE = 600, GIVE_UP_AFTER = 24 * 3600;
const IDLE = 5;

function followSweep({ written, deadline }) {
  const now = Date.now() / 1000, age = now - written;
  const when = (time) => new Date(time * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const isOverdue = deadline !== null && now > deadline + PAST_DEADLINE;
  const givesUp = age > STALE_AFTER && (deadline === null ? age > GIVE_UP_AFTER : isOverdue);
  if (age > STALE_AFTER) {
    const reason = isOverdue
      ? `The sweep was to end by ${when(deadline)}, so it has probably been killed.`
      : "The sweep may be waiting for long runs, or it may have been killed.";
    byId("stale-text").textContent = `This page has not been updated since ${when(written)}. ${reason}`;
    byId("stale-next").textContent = givesUp ? "The page no longer reloads itself." : "The page now reloads less often.";
    byId("stale").hidden = false;
    Object.assign(byId("status"), { textContent: "no recent update", className: "tag caution" });
  }
  if (!givesUp) reloadWhenIdle(Math.min(Math.max(age / 4, SOONEST), LATEST));
}

function reloadWhenIdle(seconds) {
  let touched = 0;
  const note = (event) => { if (event.type !== "pointermove" || event.buttons) touched = Date.now(); };
  for (const type of ["pointerdown", "pointermove", "keydown", "wheel", "touchmove"]) {
    addEventListener(type, note, { passive: true, capture: true });
  }
  const attempt = () => (Date.now() - touched < IDLE * 1000 ? setTimeout(attempt, 1000) : location.reload());
  setTimeout(attempt, seconds * 1000);
}
