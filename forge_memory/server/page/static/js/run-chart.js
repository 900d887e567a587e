// Pass rate by run, over each run's wins and regressions.

import { linkTo } from "./address.js";
import { fill, h, onResize, svg } from "./dom.js";
import { count, percent, timeLabels } from "./format.js";

const LEFT = 40, TOP = 20, RATES = 170, ZERO = 254, SWING = 30, HEIGHT = 322;

/** `runs` are oldest first, and each has a judged item. */
export function runChart(runs) {
  const chart = h("div.chart");
  return onResize(chart, () => {
    const width = chart.clientWidth;
    if (width > LEFT && width !== chart.firstChild?.width.baseVal.value) fill(chart, draw(runs, width));
  });
}

export function runLegend() {
  return h("ul.row.legend.small.quiet",
    h("li.info", "Passed"), h("li.plain.dashed", "At the first try"),
    h("li.good.block", "Wins"), h("li.bad.block", "Regressions"));
}

function draw(runs, width) {
  const step = (width - LEFT) / runs.length;
  const x = (index) => LEFT + step * (index + 0.5);
  const y = (share) => TOP + RATES * (1 - share);
  const spots = (field) => runs.map((run, index) => [x(index), y(run[field] / run.judged)]);
  const most = Math.max(1, ...runs.flatMap((run) => [run.won, run.lost]));
  // Generated ids are long and say nothing, so such runs go by their time.
  const names = runs.every((run) => run.id.length <= 12) ? runs.map((run) => run.id) : timeLabels(runs.map((run) => run.started_at));
  const labelEvery = Math.ceil((Math.max(...names.map((name) => name.length)) * 6.5 + 10) / step);
  const roomy = step >= 38;

  function swing(amount, direction, tone, centre) {
    const height = Math.max((SWING * amount) / most, 2), thickness = Math.min(step * 0.5, 30);
    return amount > 0 && svg(`g.${tone}`,
      svg("rect.solid", { x: centre - thickness / 2, y: direction > 0 ? ZERO + 1 : ZERO - 1 - height, width: thickness, height, rx: 2 }),
      roomy && label("text.value", centre, ZERO + direction * (height + 9) + 4, `${direction > 0 ? "−" : "+"}${amount}`));
  }

  function column(run, index) {
    const rate = run.passed / run.judged;
    const told = `${run.id}: ${percent(rate)} passed, ${count(run.won, "win")}, ${count(run.lost, "regression")}` +
      (run.previous && run.compared < run.tasks ? `, ${run.tasks - run.compared} not compared` : "");
    const href = run.lost ? linkTo("runs", { before: run.previous, after: run.id }) : linkTo("runs", { run: run.id });
    return svg("a", { href, "aria-label": told },
      svg("title", told),
      svg("rect.column", { x: x(index) - step / 2, width: step, height: HEIGHT, rx: 6 }),
      svg("circle.point.info", { cx: x(index), cy: y(rate), r: roomy ? 4 : 2.5 }),
      roomy && label("text.value", x(index), y(rate) - 10, percent(rate)),
      swing(run.won, -1, "good", x(index)),
      swing(run.lost, 1, "bad", x(index)),
      (runs.length - 1 - index) % labelEvery === 0 &&
        label("text", x(index), HEIGHT - 6, names[index]));
  }

  return svg("svg", { width, height: HEIGHT, role: "group", "aria-label": "Pass rate, wins and regressions by run" },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("line.rule", { x1: LEFT, x2: width, y1: y(share), y2: y(share) }),
      label("text", LEFT - 8, y(share) + 4, percent(share), "end"),
    ]),
    svg("line.axis", { x1: LEFT, x2: width, y1: ZERO, y2: ZERO }),
    label("text", LEFT - 8, ZERO + 4, "items", "end"),
    svg("polygon.area.info", { points: [[x(0), y(0)], ...spots("passed"), [x(runs.length - 1), y(0)]].join(" ") }),
    svg("polyline.curve.dashed.plain", { points: spots("first_try").join(" ") }),
    svg("polyline.curve.info", { points: spots("passed").join(" ") }),
    runs.map(column));
}

function label(selector, x, y, text, anchor = "middle") {
  return svg(selector, { x, y, "text-anchor": anchor }, text);
}
