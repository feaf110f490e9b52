// Ties the parts of the page together. One function is selected in all of them at once.
"use strict";

const HINT = "Drag to move, Ctrl and the wheel to zoom, click or use the arrow keys to select.";

class Page {
  /** @param {PageData} data */
  constructor(data) {
    const { functions } = data;
    /** @param {Place} place */
    const onSelect = (place) => this.selectSpan(place);
    this.data = data;
    this.timeline = new Chart(element("timeline"), threadLanes(data), functions, {
      label: (span) => this.labelOf(span, counted(span.calls, "call")),
      detail: (place) => this.describeCall(spanAt(place)),
    }, onSelect);
    this.flame = new Chart(element("flame"), flameLanes(data), functions, {
      label: (span) => this.labelOf(span, counted(span.hidden, "path")),
      detail: (place) => this.describePath(spanAt(place)),
    }, onSelect);
    this.chart = this.timeline;
    this.table = new FunctionTable(functions, (func) => this.selectFunction(func),
                                   (func) => this.goToSlowest(func));
    this.search = /** @type {HTMLInputElement} */ (element("search"));
    this.help = /** @type {HTMLDialogElement} */ (element("help"));

    this.describeTrace();
    this.showChart(this.timeline);
    this.followSystemTheme();
    this.listen();
    element("details").hidden = !functions.length;
    const busiest = functions.reduce(
      (best, { numbers }, func) => numbers[SELF] > functions[best].numbers[SELF] ? func : best, 0);
    if (functions.length) this.selectFunction(busiest);
    element("functions").scrollTop = 0;
  }

  describeTrace() {
    const { data, timeline } = this;
    const calls = data.functions.reduce((sum, { numbers }) => sum + numbers[CALLS], 0);
    document.title = `${data.program} - callsight`;
    element("program").textContent = data.program;
    element("summary").textContent = [
      `${counted(calls, "call")}${data.filtered ? " after filters" : ""}`,
      counted(data.functions.length, "function"),
      counted(new Set(data.threads.map(({ tid }) => tid)).size, "thread"),
      formatTime(timeline.last - timeline.first),
    ].join(" · ");

    const facts = {
      "Command": data.command, "Recorded": data.date, "Processor": data.cpu,
      "Recorder": data.version,
    };
    for (const [label, value] of Object.entries(facts)) {
      if (value) element("facts").append(create("dt", label), create("dd", value));
    }

    const warnings = [
      data.lost && `The recorder lost ${counted(data.lost, "call")}.`,
      data.stopped && `Recording stopped early: ${data.stopped}.`,
      data.hasGaps && "The trace is not whole, so calls are missing from this page.",
    ].filter(Boolean);
    element("warning").textContent = warnings.join(" ");
    element("warning").hidden = !warnings.length;
  }

  /** @param {Span} span @param {string} several */
  labelOf(span, several) {
    const { name } = this.data.functions[span.func];
    return span.merged ? `${several}: ${name}, …` : name;
  }

  /** @param {Span} span */
  describeCall({ start, end, hidden, merged }) {
    const length = merged ? `merged, over ${formatTime(end - start)}` : formatTime(end - start);
    const inside = hidden ? `, with ${counted(hidden, "call")} inside not drawn` : "";
    return `${length}, at ${formatMoment(start, Math.max((end - start) / 10, 1))}${inside}`;
  }

  /** @param {Span} span @returns {string} */
  describePath({ start, end, calls, merged }) {
    const share = (100 * (end - start) / (this.flame.last || 1)).toPrecision(3);
    const time = `${merged ? "merged, " : ""}${formatTime(end - start)}`;
    return `${time} in ${counted(calls, "call")}, ${share}% of all`;
  }

  /**
   * What the chart does not draw one by one.
   * @param {Chart} chart
   */
  describeMerging(chart) {
    let merged = 0, deepest = 0;
    for (const { rows } of chart.lanes) {
      deepest = Math.max(deepest, rows.length - 1);
      for (const row of rows) {
        for (const span of row) {
          if (chart === this.flame) merged += span.merged ? span.hidden : 0;
          else merged += span.hidden + (span.merged ? span.calls : 0);
        }
      }
    }
    if (!merged) return "";

    const { threshold, depthLimit } = this.data;
    const reasons = [
      chart === this.flame ? "too narrow to see" : threshold && `under ${formatTime(threshold)}`,
      deepest >= depthLimit && `over ${depthLimit} deep`,
    ].filter(Boolean).join(" or ");
    const what = counted(merged, chart === this.flame ? "call path" : "call");
    return `${what} ${reasons} are merged into the striped boxes. The table counts every call.`;
  }

  /** @param {Chart} shown */
  showChart(shown) {
    this.chart = shown;
    for (const chart of [this.timeline, this.flame]) {
      chart.frame.hidden = chart !== shown;
      element(`${chart.frame.id}-tab`).setAttribute("aria-selected", String(chart === shown));
    }
    element("tooltip").hidden = true;
    element("merged").textContent = this.describeMerging(shown);

    const description = shown.selected ? shown.describe(shown.selected) : [HINT];
    element("selection").replaceChildren(...description);
  }

  /** @param {Place} place */
  selectSpan(place) {
    element("selection").replaceChildren(...this.chart.describe(place));
    this.selectFunction(spanAt(place).func);
  }

  /** @param {number} func */
  selectFunction(func) {
    const subject = this.data.functions[func], { name, numbers } = subject;
    this.table.select(func);
    element("name").textContent = element("name").title = name;
    const range = numbers[CALLS] > 1 ? `, from ${formatTime(numbers[LEAST])} to` : " of";
    const spread = `${counted(numbers[CALLS], "call")}${range} ${formatTime(numbers[MOST])}`;
    element("spread").textContent = subject.source ? `${spread} · ${subject.source}` : spread;
    element("slowest").toggleAttribute("disabled", !subject.slowest.length);
    drawHistogram(element("histogram"), subject);
  }

  /** @param {number} func */
  goToSlowest(func) {
    const [stream, depth, start] = this.data.functions[func].slowest;
    const lane = this.timeline.lanes.find((each) => each.stream === stream);
    const end = start + this.data.functions[func].numbers[MOST];
    // A call that had to be merged is in a span of its own depth, or beneath one further out.
    for (let level = Math.min(depth, this.data.depthLimit); lane && level >= 0; level--) {
      const row = lane.rows[level] || [];
      let index = firstEndingFrom(row, start);
      while (row[index + 1] && row[index + 1].start <= start && row[index].end < end) index++;
      if (!row[index] || row[index].start > start) continue;
      this.showChart(this.timeline);
      this.timeline.zoomTo({ lane, depth: level, index });
      break;
    }
    this.selectFunction(func);
  }

  applySearch() {
    const text = this.search.value.toLowerCase();
    const { functions } = this.data;
    const matches = text ? functions.map(({ name }) => name.toLowerCase().includes(text)) : null;
    this.timeline.matches = this.flame.matches = this.table.matches = matches;
    this.table.fill();
    this.chart.repaint();

    const { order, selected } = this.table;
    element("matches").textContent = matches ? counted(order.length, "function") : "";
    if (order.length && !order.includes(selected)) this.selectFunction(order[0]);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { matches, selected } = this.table;
    this.chart.step((func) => matches ? matches[func] : func === selected, direction);
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    element("theme").textContent = dark ? "Light" : "Dark";
    this.timeline.painter.readTheme();
    this.flame.painter.readTheme();
    this.chart.repaint();
  }

  followSystemTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    system.addEventListener("change", () => this.setTheme(system.matches));
    this.setTheme(system.matches);
  }

  /** @param {Chart} chart */
  enterChart(chart) {
    this.showChart(chart);
    chart.frame.focus();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = event.target === this.search ? {
      "enter": () => this.step(event.shiftKey ? -1 : 1),
      "escape": () => {
        this.search.value = "";
        this.applySearch();
        this.chart.frame.focus();
      },
    } : {
      "/": () => this.search.select(),
      "?": () => this.help.showModal(),
      "t": () => this.enterChart(this.timeline),
      "f": () => this.enterChart(this.flame),
      "n": () => this.step(1),
      "p": () => this.step(-1),
      "w": () => this.chart.zoom(ZOOM_STEP),
      "+": () => this.chart.zoom(ZOOM_STEP),
      "=": () => this.chart.zoom(ZOOM_STEP),
      "s": () => this.chart.zoom(1 / ZOOM_STEP),
      "-": () => this.chart.zoom(1 / ZOOM_STEP),
      "a": () => this.chart.pan(-0.2),
      "d": () => this.chart.pan(0.2),
      "0": () => this.chart.showAll(),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action || this.help.open || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  listen() {
    const clicks = {
      "timeline-tab": () => this.showChart(this.timeline),
      "flame-tab": () => this.showChart(this.flame),
      "zoom-in": () => this.chart.zoom(ZOOM_STEP),
      "zoom-out": () => this.chart.zoom(1 / ZOOM_STEP),
      "zoom-all": () => this.chart.showAll(),
      "slowest": () => this.goToSlowest(this.table.selected),
      "theme": () => this.setTheme(document.documentElement.dataset.theme !== "dark"),
      "open-help": () => this.help.showModal(),
    };
    for (const [id, act] of Object.entries(clicks)) element(id).addEventListener("click", act);
    this.search.addEventListener("input", () => this.applySearch());
    document.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => {
      const subject = this.data.functions[this.table.selected];
      if (subject) drawHistogram(element("histogram"), subject);
    }).observe(element("details"));
  }
}

new Page(JSON.parse(element("data").textContent || ""));
