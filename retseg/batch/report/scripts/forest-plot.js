// The groups' differences with their intervals, in standard deviations. It has its own styles, so that it can be saved.

import { svg } from "dom.js";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]; // Okabe and Ito's
const PLOT_PX = 320;
const LINE_PX = 18;
const LETTER_PX = 6.6;

const standardised = (difference) =>
  difference?.reach && [-1, 0, 1].map((side) => (difference.value + side * difference.reach) / difference.sd);

function ticksFor(intervals) {
  const furthest = Math.max(1, ...intervals.flat().map(Math.abs));
  const power = 10 ** Math.floor(Math.log10(furthest / 3));
  const step = power * [1, 2, 5, 10].find((factor) => 3 * factor * power >= furthest);
  const count = Math.ceil(furthest / step);
  return Array.from({ length: 2 * count + 1 }, (_, at) => Number(((at - count) * step).toPrecision(6)));
}

const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

// Each of the `comparisons` has its `words`, and its `differences` in the order of the `labels`.
export function forestPlot(labels, comparisons) {
  const intervals = comparisons.map(({ differences }) => differences.map(standardised));
  const ticks = ticksFor(intervals.flat().filter(Boolean));
  const longest = (words) => LETTER_PX * Math.max(0, ...words.map((one) => one.length));
  const left = 20 + longest(labels);
  const top = LINE_PX * comparisons.length + 14;
  const rowPx = 13 + 8 * comparisons.length;
  const bottom = top + rowPx * labels.length;
  const width = Math.ceil(left + Math.max(PLOT_PX, longest(comparisons.map(({ words }) => words)) + 12) + 20);
  const height = bottom + 44;
  const xOf = (value) => left + (PLOT_PX * (1 + value / ticks.at(-1))) / 2;
  const yOf = (row) => top + rowPx * (row + 0.5);

  const series = comparisons.map(({ words }, at) => {
    const marks = intervals[at].map((interval, row) => {
      if (!interval) return null;
      const [low, middle, high] = interval.map(xOf);
      const y = yOf(row) + 8 * (at - (comparisons.length - 1) / 2);
      return [
        svg("path", { d: `M${low} ${y}H${high}`, stroke: COLOURS[at], "stroke-width": 1.5 }),
        svg("circle", { cx: middle, cy: y, r: 3.2 }),
      ];
    });
    const keyY = LINE_PX * (at + 1);
    const key = svg("circle", { cx: left + 3, cy: keyY - 4, r: 3.2 });
    return [svg("g", { fill: COLOURS[at] }, key, marks), text(left + 12, keyY, "start", words)];
  });
  return svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": "Arial, sans-serif", "font-size": 12 },
    svg("title", {}, "Differences between the groups"),
    svg("rect", { width, height, fill: "#fff" }),
    ticks.map((tick) => [
      svg("path", { d: `M${xOf(tick)} ${top}V${bottom + 4}`, stroke: tick ? "#e2e6eb" : "#566270" }),
      text(xOf(tick), bottom + 17, "middle", String(tick).replace("-", "−")),
    ]),
    text(xOf(0), bottom + 35, "middle", "Difference in standard deviations, with 95% CI"),
    labels.map((label, row) => text(left - 10, yOf(row) + 4, "end", label)),
    series,
  );
}
