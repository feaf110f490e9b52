// The table of functions.
"use strict";

const ROWS_AT_ONCE = 150;
const BY_NAME = -1;

class FunctionTable {
  /**
   * @param {FunctionData[]} functions
   * @param {(func: number) => void} onSelect @param {(func: number) => void} onSlowest
   */
  constructor(functions, onSelect, onSlowest) {
    this.functions = functions;
    this.onSelect = onSelect;
    this.onSlowest = onSlowest;
    this.body = element("rows");
    this.column = TOTAL;
    this.descending = true;
    this.selected = -1;
    /** @type {boolean[] | null} */
    this.matches = null;
    /** @type {number[]} The functions that match, in order. The first of them have rows. */
    this.order = [];
    this.largest = COLUMNS.map((_, column) =>
      functions.reduce((most, { numbers }) => Math.max(most, numbers[column]), 1));

    element("headings").append(...["Function", ...COLUMNS].map((title, place) => {
      const button = create("button", title);
      button.addEventListener("click", () => this.sortBy(place - 1));
      return create("th", button);
    }));
    element("more").addEventListener("click", () => this.grow(this.body.children.length + 1));
    this.body.addEventListener("keydown", (event) => this.onKey(event));
    this.fill();
  }

  /** @param {number} column */
  sortBy(column) {
    this.descending = column === this.column ? !this.descending : column !== BY_NAME;
    this.column = column;
    this.fill();
  }

  fill() {
    const { functions, column, matches } = this;
    /** @param {FunctionData} a @param {FunctionData} b */
    const byName = (a, b) => Number(a.name > b.name) - Number(a.name < b.name);
    /** @param {FunctionData} a @param {FunctionData} b */
    const byColumn = (a, b) =>
      column === BY_NAME ? byName(a, b) : a.numbers[column] - b.numbers[column];
    const direction = this.descending ? "descending" : "ascending";
    const sign = this.descending ? -1 : 1;
    this.order = [...functions.keys()].filter((func) => !matches || matches[func]).sort((a, b) =>
      sign * byColumn(functions[a], functions[b]) || byName(functions[a], functions[b]));

    Array.from(element("headings").children).forEach((heading, place) => {
      if (place - 1 === column) heading.setAttribute("aria-sort", direction);
      else heading.removeAttribute("aria-sort");
    });
    this.body.replaceChildren();
    this.grow(1);
    element("functions").scrollTop = 0;
  }

  /**
   * Makes at least so many rows.
   * @param {number} count
   */
  grow(count) {
    const had = this.body.children.length;
    for (const func of count > had ? this.order.slice(had, count + ROWS_AT_ONCE - 1) : []) {
      this.body.append(this.makeRow(func));
    }

    const left = this.order.length - this.body.children.length;
    element("more").hidden = !left;
    element("more").textContent = `Show more (${formatCount(left)} left)`;
    this.mark();
  }

  /** @param {number} func */
  makeRow(func) {
    const { name, numbers, slowest } = this.functions[func];
    const swatch = create("span");
    swatch.className = "swatch";
    swatch.style.setProperty("--hue", String(hueOf(name)));

    const title = create("td", swatch, name);
    const cells = numbers.map((value, column) =>
      create("td", column === CALLS ? formatCount(value) : formatTime(value)));
    title.title = name;
    for (const column of [TOTAL, SELF]) {
      const share = 100 * numbers[column] / this.largest[column];
      cells[column].className = "meter";
      cells[column].style.setProperty("--share", `${share}%`);
    }
    if (slowest.length) {
      cells[MOST].className = "link";
      cells[MOST].title = "Go to this call";
    }

    const row = create("tr", title, ...cells);
    row.addEventListener("click", (event) =>
      event.target === cells[MOST] ? this.onSlowest(func) : this.onSelect(func));
    row.addEventListener("dblclick", () => this.onSlowest(func));
    return row;
  }

  /** @param {number} place @returns {HTMLElement | undefined} */
  rowAt(place) {
    return /** @type {HTMLElement} */ (this.body.children[place]);
  }

  // The Tab key stops at one row alone.
  mark() {
    for (const row of this.body.querySelectorAll("[tabindex]")) {
      row.removeAttribute("tabindex");
      row.removeAttribute("aria-selected");
    }

    const chosen = this.rowAt(this.order.indexOf(this.selected)), stop = chosen || this.rowAt(0);
    if (chosen) chosen.setAttribute("aria-selected", "true");
    if (stop) stop.tabIndex = 0;
  }

  /** @param {number} func */
  select(func) {
    const place = this.order.indexOf(func);
    const hadFocus = this.body.contains(document.activeElement);
    this.selected = func;
    // Thousands of rows would take longer to make than a selection should.
    this.grow(place < this.body.children.length + 10 * ROWS_AT_ONCE ? place + 1 : 0);

    const row = this.rowAt(place);
    if (!row) return;
    if (hadFocus) row.focus({ preventScroll: true });

    const frame = element("functions"), head = element("headings").offsetHeight;
    const least = row.offsetTop + row.offsetHeight - frame.clientHeight;
    frame.scrollTop = Math.min(Math.max(frame.scrollTop, least), row.offsetTop - head);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const place = Array.prototype.indexOf.call(this.body.children, event.target);
    /** @type {Record<string, number>} */
    const targets = {
      "ArrowUp": place - 1, "ArrowDown": place + 1, "PageUp": place - 10, "PageDown": place + 10,
      "Home": 0, "End": this.body.children.length - 1, " ": place,
    };
    if (event.key === "Enter") {
      this.onSlowest(this.order[place]);
    } else if (event.key in targets) {
      this.onSelect(this.order[Math.max(Math.min(targets[event.key], this.order.length - 1), 0)]);
    } else {
      return;
    }
    event.preventDefault();
  }
}
