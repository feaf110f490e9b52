// Draws a chart. The cost follows the number of pixels, whatever the number of spans.
"use strict";

const RULER_HEIGHT = 22;
const LABEL_HEIGHT = 22;
const ROW_HEIGHT = 17;
const FOLDED_ROWS = 3;

/** @param {Lane} lane */
function shownRows(lane) {
  return lane.folded ? Math.min(lane.rows.length, FOLDED_ROWS) : lane.rows.length;
}

/** @param {Lane} lane */
function labelHeight(lane) {
  return lane.label ? LABEL_HEIGHT + 2 : 4;
}

/** @param {Lane} lane */
function laneHeight(lane) {
  return labelHeight(lane) + shownRows(lane) * ROW_HEIGHT + 4;
}

class Painter {
  /** @param {HTMLCanvasElement} canvas @param {FunctionData[]} functions */
  constructor(canvas, functions) {
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.functions = functions;
    this.style = getComputedStyle(document.documentElement);
    this.hues = functions.map(({ name }) => hueOf(name));
    /** @type {string[]} */
    this.fills = [];
    /** @type {CanvasPattern | string} */
    this.stripes = "";
    this.ink = this.faint = this.dimmed = "";
    this.readTheme();
  }

  /** @param {string} name */
  color(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  readTheme() {
    const shade = `${this.color("span-saturation")} ${this.color("span-lightness")}`;
    this.fills = this.hues.map((hue) => `hsl(${hue} ${shade})`);
    this.ink = this.color("span-ink");
    this.faint = this.color("faint");
    this.dimmed = this.color("dimmed");

    const tile = document.createElement("canvas");
    tile.width = tile.height = 6;
    const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    pen.fillStyle = this.color("paper");
    pen.globalAlpha = 0.55;
    for (let i = 0; i < 12; i++) pen.fillRect((5 - (i >> 1) + (i & 1)) % 6, i >> 1, 1, 1);
    this.stripes = this.pen.createPattern(tile, "repeat") || "";
  }

  /** @param {Chart} chart */
  paint(chart) {
    const { pen } = this;
    const { clientWidth: width, clientHeight: height, scrollTop } = chart.frame;
    pen.canvas.width = width * devicePixelRatio;
    pen.canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    pen.font = "12px system-ui, sans-serif";
    if (!chart.lanes.length) {
      pen.fillStyle = this.faint;
      pen.fillText("There are no calls to show.", 12, 24);
      return;
    }

    let top = RULER_HEIGHT - scrollTop;
    for (const lane of chart.lanes) {
      if (top < height && top + laneHeight(lane) > 0) this.paintLane(chart, lane, top);
      top += laneHeight(lane);
    }
    if (chart.selected) this.paintSelection(chart, chart.selected);
    this.paintRuler(chart);
  }

  /** @param {Chart} chart @param {Lane} lane @param {number} top */
  paintLane(chart, lane, top) {
    const { pen } = this;
    pen.font = `11px ${this.color("code")}`;
    for (let depth = 0; depth < shownRows(lane); depth++) {
      const y = top + labelHeight(lane) + depth * ROW_HEIGHT;
      const inView = y > -ROW_HEIGHT && y < chart.frame.clientHeight;
      if (inView) this.paintRow(chart, lane.rows[depth], y);
    }
    if (!lane.label) return;

    const more = lane.rows.length - shownRows(lane);
    pen.font = "12px system-ui, sans-serif";
    pen.fillStyle = this.color("shade");
    pen.fillRect(0, top, chart.frame.clientWidth, LABEL_HEIGHT);
    pen.fillStyle = this.color("ink");
    pen.fillText(more ? `▸ ${lane.label}  (${counted(more, "more level")})` : `▾ ${lane.label}`,
                 12, top + LABEL_HEIGHT / 2);
  }

  /** @param {Chart} chart @param {Span[]} row @param {number} y */
  paintRow(chart, row, y) {
    const { pen } = this;
    const { matches } = chart;
    const width = chart.frame.clientWidth;
    let kept = -2; // A wide span takes the pixel of a narrow one before it, unless that is a match.
    for (let i = firstEndingFrom(row, chart.from); i < row.length && row[i].start <= chart.to;) {
      let span = row[i];
      const left = Math.max(Math.floor(chart.xOf(span.start)), -2);
      const right = Math.min(Math.max(Math.floor(chart.xOf(span.end)), left + 1), width + 2);
      // Of the spans that share a pixel, the longest is drawn, or one that the search found.
      const next = firstEndingFrom(row, chart.timeOf(right), i + 1);
      for (i++; i < next && right - left === 1; i++) {
        const better = matches && matches[row[i].func] !== matches[span.func] ?
          matches[row[i].func] : row[i].end - row[i].start > span.end - span.start;
        if (better) span = row[i];
      }
      i = next;

      const lit = !matches || matches[span.func];
      const from = Math.max(left, kept);
      const size = right - from - (right - from > 3 ? 1 : 0);
      if (matches && lit) kept = right;
      pen.fillStyle = lit ? this.fills[span.func] : this.dimmed;
      pen.fillRect(from, y, size, ROW_HEIGHT - 1);
      if (size > 3 && (span.merged || span.hidden)) {
        const plain = span.merged ? 0 : ROW_HEIGHT - 5;
        pen.fillStyle = this.stripes;
        pen.fillRect(from, y + plain, size, ROW_HEIGHT - 1 - plain);
      }
      if (size > 28) this.paintName(chart.labelOf(span), lit, Math.max(from, 0), y, right);
    }
  }

  /**
   * @param {string} name
   * @param {boolean} lit
   * @param {number} left
   * @param {number} y
   * @param {number} right
   */
  paintName(name, lit, left, y, right) {
    const { pen } = this;
    const room = right - left - 8;
    // No character is much narrower than this, and wide ones are found by measuring.
    const letters = Array.from(name.slice(0, room / 3));
    let text = letters.join("");
    for (let count = letters.length, size; count && (size = pen.measureText(text).width) > room;) {
      count = Math.min(count - 1, Math.floor(count * room / size));
      text = `${letters.slice(0, count).join("")}…`;
    }
    pen.fillStyle = lit ? this.ink : this.faint;
    pen.fillText(text, left + 4, y + ROW_HEIGHT / 2);
  }

  /** @param {Chart} chart @param {Place} place */
  paintSelection(chart, place) {
    if (place.depth >= shownRows(place.lane)) return;

    const span = spanAt(place);
    const left = Math.max(Math.floor(chart.xOf(span.start)), -4);
    const right = Math.min(Math.floor(chart.xOf(span.end)), chart.frame.clientWidth + 4);
    this.pen.strokeStyle = this.color("ink");
    this.pen.lineWidth = 2;
    this.pen.strokeRect(left, chart.yOf(place) - chart.frame.scrollTop,
                        Math.max(right - left - 1, 1), ROW_HEIGHT - 1);
  }

  /** @param {Chart} chart */
  paintRuler(chart) {
    const { pen } = this;
    const width = chart.frame.clientWidth;
    const least = Math.max((chart.to - chart.from) * 120 / width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
    pen.font = "11px system-ui, sans-serif";
    pen.fillStyle = this.color("paper");
    pen.fillRect(0, 0, width, RULER_HEIGHT);
    for (let tick = Math.ceil(chart.from / step); tick * step <= chart.to; tick++) {
      const x = Math.round(chart.xOf(tick * step));
      pen.fillStyle = this.color("line");
      pen.fillRect(x, 4, 1, RULER_HEIGHT - 4);
      pen.fillStyle = this.faint;
      pen.fillText(tick ? formatMoment(tick * step, step) : "0", x + 5, RULER_HEIGHT / 2);
    }
  }
}
