// The trace as page.c writes it, and as the charts want it. Times are nanoseconds since its start.
// The page's scripts are joined into one, so they share their top-level names.
"use strict";

/**
 * @typedef {object} PageData
 * @property {string} program
 * @property {string} command
 * @property {string} date
 * @property {string} version
 * @property {string} cpu
 * @property {string} stopped Why recording stopped early, or "".
 * @property {number} lost
 * @property {boolean} hasGaps Calls are missing, for one of those reasons or by damage.
 * @property {boolean} filtered
 * @property {number} threshold Calls shorter than this may be merged.
 * @property {number} depthLimit Calls this deep are merged.
 * @property {FunctionData[]} functions
 * @property {ThreadData[]} threads
 * @property {number[]} flame Depth first, for each node: depth, function, total, calls, and how
 *   many paths are merged in it.
 *
 * @typedef {object} FunctionData
 * @property {string} name
 * @property {string} source "FILE:LINE" under --srcline, or "".
 * @property {number[]} numbers In the order of COLUMNS.
 * @property {number[]} slowest That call's stream, depth and start; or nothing.
 * @property {number[]} bars For each bar of the histogram: from, to, count.
 *
 * @typedef {object} ThreadData
 * @property {number} stream
 * @property {number} pid
 * @property {number} tid
 * @property {string} name
 * @property {number[]} spans For each: depth, function, the time since the end of the last span of
 *   that depth, duration, calls, and the calls hidden beneath those.
 */

/**
 * @typedef {object} Span A box of a chart.
 * @property {number} start
 * @property {number} end
 * @property {number} func
 * @property {number} calls
 * @property {number} hidden The calls, or the paths of a flame graph, that are not drawn.
 * @property {boolean} merged It stands for several, of which `func` is the longest.
 *
 * @typedef {object} Lane A thread, or the whole flame graph.
 * @property {string} label
 * @property {number} stream
 * @property {Span[][]} rows By depth, each from left to right.
 * @property {boolean} folded
 *
 * @typedef {object} Place Where a span is.
 * @property {Lane} lane
 * @property {number} depth
 * @property {number} index
 */

const COLUMNS = ["Calls", "Total", "Self", "Mean", "Min", "p50", "p90", "p99", "Max"];
const [CALLS, TOTAL, SELF, , LEAST, P50, P90, P99, MOST] = COLUMNS.keys();
const MOST_UNFOLDED_THREADS = 4;
// Evenly spaced to the eye, which sees little change among the greens.
const HUES = [0, 14, 27, 39, 52, 76, 115, 155, 178, 194, 208, 224, 250, 278, 312, 338];

/** @param {PageData} data @returns {Lane[]} */
function threadLanes(data) {
  return data.threads.map(({ stream, pid, tid, name, spans }) => {
    /** @type {Span[][]} */
    const rows = [];
    for (let at = 0; at < spans.length; at += 6) {
      while (rows.length <= spans[at]) rows.push([]);
      const row = rows[spans[at]];
      const start = (row.length ? row[row.length - 1].end : 0) + spans[at + 2];
      const calls = spans[at + 4];
      row.push({ start, end: start + spans[at + 3], func: spans[at + 1], calls,
                 hidden: spans[at + 5], merged: calls > 1 });
    }
    const label = pid === tid ? `${name}  ${tid}` : `${name}  ${tid}, in process ${pid}`;
    return { label, stream, rows, folded: data.threads.length > MOST_UNFOLDED_THREADS };
  });
}

/**
 * Callees are laid out widest first.
 * @param {PageData} data @returns {Lane[]}
 */
function flameLanes({ flame }) {
  /** @typedef {{ at: number, children: FlameNode[] }} FlameNode */
  /** @type {FlameNode[]} */
  const path = [{ at: 0, children: [] }];
  for (let at = 0; at < flame.length; at += 5) {
    const node = { at, children: [] };
    path[flame[at]].children.push(node);
    path[flame[at] + 1] = node;
  }

  /** @type {Span[][]} */
  const rows = [];
  /** @param {FlameNode} parent @param {number} depth @param {number} start */
  function layOut(parent, depth, start) {
    for (const node of parent.children.sort((a, b) => flame[b.at + 2] - flame[a.at + 2])) {
      const [func, total, calls, hidden] = flame.slice(node.at + 1, node.at + 5);
      if (rows.length <= depth) rows.push([]);
      rows[depth].push({ start, end: start + total, func, calls, hidden, merged: hidden > 1 });
      layOut(node, depth + 1, start);
      start += total;
    }
  }
  layOut(path[0], 0, 0);
  return rows.length ? [{ label: "", stream: 0, rows, folded: false }] : [];
}

/** @param {Place} place */
function spanAt({ lane, depth, index }) {
  return lane.rows[depth][index];
}

/**
 * The index of the first span that ends at `time` or later.
 * @param {Span[]} row @param {number} time
 */
function firstEndingFrom(row, time, low = 0) {
  for (let high = row.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (row[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The longest span of a row that overlaps a stretch of time.
 * @param {Lane} lane @param {number} depth @param {number} from @param {number} to
 * @returns {Place | null}
 */
function longestBetween(lane, depth, from, to) {
  const row = lane.rows[depth] || [];
  let best = -1, most = -1;
  for (let i = firstEndingFrom(row, from); i < row.length && row[i].start <= to; i++) {
    const overlap = Math.min(row[i].end, to) - Math.max(row[i].start, from);
    if (overlap > most) [best, most] = [i, overlap];
  }
  return best < 0 ? null : { lane, depth, index: best };
}

/**
 * Three digits and a unit.
 * @param {number} time
 */
function formatTime(time) {
  if (time < 1000) return `${Math.round(time)} ns`;
  const [size, unit] = time < 999.5e3 ? [1e3, "µs"] : time < 999.5e6 ? [1e6, "ms"] : [1e9, "s"];
  return `${time < 999.5e9 ? (time / size).toPrecision(3) : Math.round(time / size)} ${unit}`;
}

/**
 * A moment, with the digits that tell it from one `step` later.
 * @param {number} time @param {number} step
 */
function formatMoment(time, step) {
  const power = Math.min(Math.floor(Math.log10(Math.max(time, step, 1)) / 3), 3);
  const digits = Math.max(3 * power - Math.floor(Math.log10(Math.max(step, 1))), 0);
  return `${(time / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {number} count */
function formatCount(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A name has the same color in every page.
 * @param {string} name
 */
function hueOf(name) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return HUES[(hash >>> 8) % HUES.length];
}

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes: nothing in this page parses the trace's text as markup.
 * @param {string} tag @param {...(string | Node)} children
 */
function create(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}
