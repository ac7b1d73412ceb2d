"use strict";
// Runs before the body, so that a dark page never flashes white.
const theme = {
  system: matchMedia("(prefers-color-scheme: dark)"),
  chosen: null,
  get isDark() { return this.chosen ? this.chosen === "dark" : this.system.matches; },
  apply() { document.documentElement.dataset.theme = this.isDark ? "dark" : "light"; },
  // A choice that agrees with the system is dropped, so that the page follows the system again.
  toggle() {
    this.chosen = this.isDark !== this.system.matches ? "" : this.isDark ? "light" : "dark";
    try { localStorage.setItem("snakesweep-theme", this.chosen); } catch { /* storage is forbidden */ }
  },
};
try { theme.chosen = localStorage.getItem("snakesweep-theme"); } catch { /* storage is forbidden */ }
theme.apply();
