import { svg } from "./dom.js";

const PATHS = {
  overview: "M4 4v16h16M8 15l3.5-4.5 3 2.5L20 6",
  ask: "M4 5h16v11.5H10L5.5 20v-3.5H4zM8 9h8M8 12.5h5",
  failures: "M8.5 3.5h7l5 5v7l-5 5h-7l-5-5v-7zM12 8v5M12 16v.2",
  playbook: "M6 3.5h8.5l4 4v13H6zM14 3.5V8h4.5M9 12.5h6.5M9 16h6.5",
  more: "M5 12h.5M12 12h.5M19 12h.5",
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M4 15v5h16v-5",
  lessons: "M12 6.5C10 5 7 4.5 3.5 5v13c3.5-.5 6.5 0 8.5 1.5 2-1.5 5-2 8.5-1.5V5C17 4.5 14 5 12 6.5v13",
  try: "M9.5 3.5h5M10.5 3.5v6L5 19a1 1 0 0 0 .9 1.5h12.2A1 1 0 0 0 19 19l-5.5-9.5v-6M7.5 15h9",
  dream: "M20 14.5A8.3 8.3 0 0 1 9.5 4 8.3 8.3 0 1 0 20 14.5z",
  runs: "M7 4.5v15L19.5 12z",
  facts: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  inbox: "M3.5 13 6 5h12l2.5 8v6h-17zM3.5 13h5l1 3h5l1-3h5",
  skills: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  passed: "m5 12.5 4.5 4.5L19 7.5",
  failed: "m6.5 6.5 11 11m0-11-11 11",
  unjudged: "M7 12h10",
  void: "M19 12a7 7 0 1 1-14 0 7 7 0 0 1 14 0zM7 17 17 7",
  add: "M12 5v14M5 12h14",
  left: "m14.5 6-6 6 6 6",
  right: "m9.5 6 6 6-6 6",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0zM15.5 15.5 20 20",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v5h16v-5",
  theme: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17v17M12 9h7.5M12 15h7.5",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
