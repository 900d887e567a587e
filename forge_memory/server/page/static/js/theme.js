// The page follows the system's colours until the viewer chooses the other ones.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const KEY = "forge-memory-theme";
const root = document.documentElement;
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

root.dataset.theme = localStorage.getItem(KEY) ?? "";

export function themeButton() {
  const label = "Switch between light and dark";
  return h("button.square.bare", { "aria-label": label, title: label, onclick: flip }, icon("theme"));
}

function flip() {
  const wanted = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system() ? "" : wanted;
  localStorage.setItem(KEY, root.dataset.theme);
}
