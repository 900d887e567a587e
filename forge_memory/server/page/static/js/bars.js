// Charts small enough to sit in a line of text or a table's cell.

import { h, svg } from "./dom.js";
import { number, percent } from "./format.js";

const at = (share) => `${share * 100}%`;
const track = () => svg("rect.track", { y: 5, width: "100%", height: 4, rx: 2 });

export function meter(share, tone = "info") {
  return h("span.meter", percent(share), svg(`svg.bar.${tone}`, { "aria-hidden": "true" },
    track(), svg("rect.solid", { y: 5, width: at(share ?? 0), height: 4, rx: 2 })));
}

/** An estimate inside its interval, all as shares of the bar's width. */
export function interval({ low, mean, high, zero }, tone, label) {
  return svg(`svg.bar.${tone}`, { role: "img", "aria-label": label },
    track(),
    svg("rect.range", { x: at(low), y: 2, width: at(high - low), height: 10, rx: 5 }),
    zero != null && svg("line.zero", { x1: at(zero), x2: at(zero), y1: -2, y2: 16 }),
    svg("circle.solid", { cx: at(mean), cy: 7, r: 4.5 }));
}

/** A stretch of time, as shares of the bar's width, with a mark for the present. */
export function stretch({ from, to, now }, tone) {
  return svg(`svg.bar.${tone}`, { "aria-hidden": "true" },
    track(),
    svg("rect.solid", { x: at(from), y: 3, width: at(Math.max(to - from, 0.012)), height: 8, rx: 4 }),
    svg("line.zero", { x1: at(now), x2: at(now), y1: -1, y2: 15 }));
}

/** A column for each count, on a scale of their own. `labels` say what each stands for. */
export function columns(counts, labels, tone) {
  const [most, width] = [Math.max(1, ...counts), 1 / counts.length];
  return svg(`svg.columns-chart.${tone}`, { role: "img", "aria-label": labels.join("; ") }, counts.map((amount, index) => {
    const [x, height] = [width * (index + 0.5), Math.max((38 * amount) / most, 2)];
    return svg("g", svg("title", labels[index]),
      svg(`rect.${amount ? "solid" : "track"}`, { x: at(x - width * 0.4), width: at(width * 0.8), y: 54 - height, height, rx: 2 }),
      amount > 0 && svg("text", { x: at(x), y: 50 - height, "text-anchor": "middle" }, number(amount)));
  }));
}

export function sparkline(shares) {
  const spots = shares.map((share, index) => [96 - (96 * (shares.length - 1 - index)) / Math.max(shares.length - 1, 1), 22 - 20 * share]);
  const label = `Pass rates of the last runs: ${shares.map(percent).join(", ")}`;
  return svg("svg.sparkline.info", { viewBox: "0 0 96 24", role: "img", "aria-label": label },
    svg("polyline.curve", { points: spots.join(" ") }),
    svg("circle.solid", { cx: spots.at(-1)[0], cy: spots.at(-1)[1], r: 3 }));
}
