// Rows of spans along one axis, to zoom, move and select in: the timeline and the flame graph.
"use strict";

const NARROWEST_VIEW = 20;
const ZOOM_STEP = 2;

/**
 * @typedef {object} ChartText
 * @property {(span: Span) => string} label What is written in a span.
 * @property {(place: Place) => string} detail What follows that in a tooltip.
 */

class Chart {
  /**
   * @param {HTMLElement} frame @param {Lane[]} lanes @param {FunctionData[]} functions
   * @param {ChartText} text @param {(place: Place) => void} onSelect
   */
  constructor(frame, lanes, functions, text, onSelect) {
    this.frame = frame;
    this.lanes = lanes;
    this.labelOf = text.label;
    this.detailOf = text.detail;
    this.onSelect = onSelect;
    this.canvas = document.createElement("canvas");
    this.spacer = create("div");
    this.painter = new Painter(this.canvas, functions);
    this.first = lanes.reduce((first, { rows }) => Math.min(first, rows[0][0].start), Infinity);
    this.last = lanes.reduce((last, { rows }) => Math.max(last, rows[0].slice(-1)[0].end), 0);
    this.first = Math.min(this.first, this.last);
    this.from = this.first;
    this.to = Math.max(this.last, this.first + NARROWEST_VIEW);
    /** @type {Place | null} */
    this.selected = null;
    /** @type {boolean[] | null} By function, while there is a search. */
    this.matches = null;
    /** @type {{ x: number, y: number, moved: boolean } | null} */
    this.drag = null;
    this.paintRequest = 0;

    frame.append(this.canvas, this.spacer);
    new ResizeObserver(() => this.paint()).observe(frame);
    frame.addEventListener("scroll", () => this.repaint());
    frame.addEventListener("keydown", (event) => this.onKey(event));
    this.listenToPointer();
  }

  /** @param {number} time */
  xOf(time) {
    return (time - this.from) / (this.to - this.from) * this.frame.clientWidth;
  }

  /** @param {number} x */
  timeOf(x) {
    return this.from + x / this.frame.clientWidth * (this.to - this.from);
  }

  /**
   * From the top of all that can be scrolled to.
   * @param {Place} place
   */
  yOf({ lane, depth }) {
    const above = this.lanes.slice(0, this.lanes.indexOf(lane));
    return above.reduce((y, each) => y + laneHeight(each), RULER_HEIGHT) + labelHeight(lane) +
      depth * ROW_HEIGHT;
  }

  paint() {
    const { clientWidth, clientHeight } = this.frame;
    if (!clientWidth) return;

    const height = this.lanes.reduce((sum, lane) => sum + laneHeight(lane), RULER_HEIGHT);
    this.canvas.style.width = `${clientWidth}px`;
    this.canvas.style.height = `${clientHeight}px`;
    this.spacer.style.height = `${Math.max(height - clientHeight, 0)}px`;
    this.painter.paint(this);
    this.frame.dataset.view = `${this.from} ${this.to}`;
  }

  repaint() {
    cancelAnimationFrame(this.paintRequest);
    this.paintRequest = requestAnimationFrame(() => this.paint());
  }

  /**
   * Shows that stretch, as far as the trace has it.
   * @param {number} from @param {number} to
   */
  show(from, to) {
    const length = Math.max(Math.min(to - from, this.last - this.first), NARROWEST_VIEW);
    this.from = Math.max(Math.min((from + to - length) / 2, this.last - length), this.first);
    this.to = this.from + length;
    this.repaint();
  }

  showAll() {
    this.show(this.first, this.last);
  }

  /**
   * Keeps `time` where it is: by default the selected span, if it is in view.
   * @param {number} factor
   */
  zoom(factor, time = this.focusTime()) {
    factor = Math.min(factor, (this.to - this.from) / NARROWEST_VIEW);
    this.show(time - (time - this.from) / factor, time + (this.to - time) / factor);
  }

  focusTime() {
    const span = this.selected && spanAt(this.selected);
    if (!span || span.end < this.from || span.start > this.to) return (this.from + this.to) / 2;
    return (Math.max(span.start, this.from) + Math.min(span.end, this.to)) / 2;
  }

  /** @param {number} share Of the width. */
  pan(share) {
    const shift = share * (this.to - this.from);
    this.show(this.from + shift, this.to + shift);
  }

  /** @param {Place | null} place */
  select(place) {
    if (!place) return;
    this.selected = place;
    this.onSelect(place);
    this.repaint();
  }

  /**
   * Selects a span and brings it into view.
   * @param {Place | null} place
   */
  reveal(place) {
    if (!place) return;

    const { start, end } = spanAt(place);
    if (end < this.from || start > this.to) {
      const half = Math.max(this.to - this.from, 1.2 * (end - start)) / 2;
      this.show((start + end) / 2 - half, (start + end) / 2 + half);
    }
    place.lane.folded = place.lane.folded && place.depth < FOLDED_ROWS;
    this.select(place);
    this.paint();

    const y = this.yOf(place), { scrollTop, clientHeight } = this.frame;
    this.frame.scrollTop = Math.min(Math.max(scrollTop, y + 5 * ROW_HEIGHT - clientHeight),
                                    y - RULER_HEIGHT - 2 * ROW_HEIGHT);
  }

  /** @param {Place | null} place */
  zoomTo(place) {
    if (!place) return;

    const { start, end } = spanAt(place);
    this.show(start - (end - start) / 12, end + (end - start) / 12);
    this.reveal(place);
  }

  /** @param {Lane} lane */
  fold(lane) {
    lane.folded = !lane.folded;
    this.repaint();
  }

  /**
   * Goes to the next span of a wanted function, or to the one before: by time, then by thread and
   * depth. At the end it starts again.
   * @param {(func: number) => boolean} wanted @param {1 | -1} direction
   */
  step(wanted, direction) {
    /** @type {Place[]} */
    const places = [];
    const current = this.selected && spanAt(this.selected);
    for (const lane of this.lanes) {
      lane.rows.forEach((row, depth) => row.forEach((span, index) => {
        if (wanted(span.func) || span === current) places.push({ lane, depth, index });
      }));
    }
    if (!places.length) return;
    places.sort((a, b) => direction * (spanAt(a).start - spanAt(b).start) || direction);

    const here = places.findIndex((each) => spanAt(each) === current);
    const place = places[(here + 1) % places.length];
    const { start, end } = spanAt(place);
    if (this.xOf(end) - this.xOf(start) < 4) this.zoomTo(place);
    else this.reveal(place);
  }

  /** @param {number} lanes @param {number} rows @param {number} spans */
  move(lanes, rows, spans) {
    if (!this.selected) {
      this.reveal(this.lanes.length ? longestBetween(this.lanes[0], 0, this.from, this.to) : null);
      return;
    }

    const { lane, depth, index } = this.selected, { start, end } = spanAt(this.selected);
    const other = this.lanes[this.lanes.indexOf(lane) + lanes];
    if (lanes && other) {
      const inView = longestBetween(other, 0, this.from, this.to);
      this.reveal(inView || { lane: other, depth: 0, index: 0 });
    } else if (rows) {
      // The neighbours of a span may touch its ends.
      const inset = end > start ? 0.25 : 0;
      this.reveal(longestBetween(lane, depth + rows, start + inset, end - inset));
    } else if (lane.rows[depth][index + spans]) {
      this.reveal({ lane, depth, index: index + spans });
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      "arrowleft": () => this.move(0, 0, -1),
      "arrowright": () => this.move(0, 0, 1),
      "arrowup": () => this.move(0, -1, 0),
      "arrowdown": () => this.move(0, 1, 0),
      "[": () => this.move(-1, 0, 0),
      "]": () => this.move(1, 0, 0),
      "enter": () => this.zoomTo(this.selected),
      " ": () => this.selected && this.selected.lane.label && this.fold(this.selected.lane),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action || event.metaKey || event.ctrlKey !== event.altKey) return;
    event.preventDefault();
    action();
  }

  /** @param {MouseEvent} event @returns {{ place: Place | null, label: Lane | null }} */
  under({ offsetX, offsetY }) {
    let y = offsetY + this.frame.scrollTop - RULER_HEIGHT;
    for (const lane of offsetY < RULER_HEIGHT ? [] : this.lanes) {
      const depth = Math.floor((y - labelHeight(lane)) / ROW_HEIGHT);
      if (depth < 0) return { place: null, label: y >= 0 && lane.label ? lane : null };
      if (depth < shownRows(lane)) {
        const from = this.timeOf(offsetX - 1), to = this.timeOf(offsetX + 1);
        return { place: longestBetween(lane, depth, from, to), label: null };
      }
      y -= laneHeight(lane);
    }
    return { place: null, label: null };
  }

  /** @param {Place} place */
  describe(place) {
    return [create("b", this.labelOf(spanAt(place))), ` ${this.detailOf(place)}`];
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { place, label } = this.under(event);
    const tooltip = element("tooltip");
    this.canvas.style.cursor = place || label ? "pointer" : "grab";
    tooltip.hidden = !place;
    if (!place) return;
    tooltip.replaceChildren(...this.describe(place));
    tooltip.style.left = "0";
    tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8)}px`;
    tooltip.style.top = `${event.clientY + 18}px`;
  }

  /** @param {PointerEvent} event */
  onPointerMove(event) {
    const { drag } = this;
    if (!drag || !event.buttons) {
      this.hover(event);
    } else if (drag.moved || Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 3) {
      element("tooltip").hidden = true;
      this.pan((drag.x - event.clientX) / this.frame.clientWidth);
      this.frame.scrollTop += drag.y - event.clientY;
      this.drag = { x: event.clientX, y: event.clientY, moved: true };
    }
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    const unit = event.deltaMode ? ROW_HEIGHT : 1;
    element("tooltip").hidden = true;
    if (event.ctrlKey || event.metaKey) {
      const turn = Math.max(Math.min(event.deltaY * unit, 50), -50);
      this.zoom(Math.exp(-turn / 100), this.timeOf(event.offsetX));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.pan((event.deltaX || event.deltaY) * unit / this.frame.clientWidth);
    } else {
      return;
    }
    event.preventDefault();
  }

  listenToPointer() {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.clientX, y: event.clientY, moved: false };
    });
    canvas.addEventListener("pointermove", (event) => this.onPointerMove(event));
    canvas.addEventListener("pointerleave", () => { element("tooltip").hidden = true; });
    canvas.addEventListener("click", (event) => {
      const { place, label } = this.under(event), dragged = this.drag && this.drag.moved;
      this.drag = null;
      if (dragged) return;
      if (label) this.fold(label);
      this.select(place);
    });
    canvas.addEventListener("dblclick", (event) => this.zoomTo(this.under(event).place));
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
  }
}
