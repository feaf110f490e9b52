// How long the calls of one function took. Both axes are logarithmic, so one slow call shows
// beside a million quick ones.
"use strict";

const PLOT_MARGINS = { left: 44, right: 28, top: 26, bottom: 26 };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(string | Node)} children
 */
function createShape(tag, attributes, ...children) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.append(...children);
  return shape;
}

/** @param {HTMLElement} plot @param {FunctionData} subject */
function drawHistogram(plot, { name, numbers, bars }) {
  plot.replaceChildren();
  plot.setAttribute("aria-label", `How long the calls of ${name} took`);
  if (!bars.length) return;

  const { left, top } = PLOT_MARGINS;
  const right = plot.clientWidth - PLOT_MARGINS.right;
  const bottom = plot.clientHeight - PLOT_MARGINS.bottom;
  /** @param {number} time */
  const decadeOf = (time) => Math.log10(Math.max(time, 1));
  const low = Math.floor(decadeOf(bars[0]));
  const high = Math.max(Math.ceil(decadeOf(bars[bars.length - 2])), low + 1);
  const tallest = decadeOf(Math.max(...bars.filter((_, at) => at % 3 === 2)));
  /** @param {number} time */
  const xOf = (time) => left + (right - left) * (decadeOf(time) - low) / (high - low);
  /** @param {number} count */
  const yOf = (count) => bottom - (bottom - top) * (decadeOf(count) + 0.4) / (tallest + 0.4);
  /** @param {number} x @param {number} y @param {string} anchor @param {string} text */
  const write = (x, y, anchor, text) =>
    plot.append(createShape("text", { x, y, "text-anchor": anchor }, text));

  const countStep = Math.ceil((tallest + 1) * 16 / Math.max(bottom - top, 16));
  for (let decade = 0; decade <= tallest; decade += countStep) {
    const y = yOf(10 ** decade), suffix = ["", "k", "M", "G", "T"][Math.floor(decade / 3)];
    plot.append(createShape("line", { x1: left, x2: right, y1: y, y2: y }));
    write(left - 6, y + 4, "end", `${10 ** (decade % 3)}${suffix}`);
  }
  plot.append(createShape("line", { x1: left, x2: right, y1: bottom, y2: bottom }));

  const timeStep = Math.ceil((high - low) * 48 / Math.max(right - left, 48));
  for (let decade = low; decade <= high; decade += timeStep) {
    const x = xOf(10 ** decade);
    plot.append(createShape("line", { x1: x, x2: x, y1: bottom, y2: bottom + 4 }));
    write(x, bottom + 16, "middle", formatMoment(10 ** decade, 10 ** decade));
  }
  for (let at = 0; at < bars.length; at += 3) {
    const [from, to, count] = bars.slice(at, at + 3);
    const x = xOf(from), y = yOf(count);
    const box = { x, y, width: Math.max(xOf(to) - x - 1, 1), height: bottom - y };
    plot.append(createShape("rect", box, createShape(
      "title", {}, `${counted(count, "call")} of ${formatTime(from)} to ${formatTime(to)}`)));
  }

  let lastLabel = -Infinity;
  for (const column of numbers[CALLS] > 1 ? [P50, P90, P99] : []) {
    const x = xOf(numbers[column]);
    lastLabel = Math.max(x, lastLabel + 27);
    const points = `${lastLabel},${top - 8} ${x},${top - 2} ${x},${bottom}`;
    plot.append(createShape("polyline", { points }));
    write(lastLabel, top - 11, "middle", COLUMNS[column]);
  }
}
