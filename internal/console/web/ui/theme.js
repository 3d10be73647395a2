// The theme follows the system until the user chooses one.
import { element } from "./dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const toggle = element("#theme");

function apply() {
  const theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  toggle.ariaPressed = String(theme === "dark");
}

toggle.addEventListener("click", () => {
  localStorage.setItem("theme", toggle.ariaPressed === "true" ? "light" : "dark");
  apply();
});
system.addEventListener("change", apply);
apply();
