// Zooming and searching in the flame graph of svg.c.
"use strict";

(() => {
  /**
   * @typedef {{element: SVGElement, name: string, left: number, width: number, y: number}} Frame
   */

  // Places are percentages with six decimals, so a child can seem to stick out by this much.
  const SLACK = 1e-5;

  /** @type {(element: Element, name: string) => number} */
  const numberOf = (element, name) => parseFloat(element.getAttribute(name) ?? "");

  /** @type {Frame[]} */
  const frames = Array.from(document.querySelectorAll("#frames > svg"), (element) => ({
    element: /** @type {SVGElement} */ (element),
    name: element.querySelector("text")?.textContent ?? "",
    left: numberOf(element, "x"),
    width: numberOf(element, "width"),
    y: numberOf(element, "y"),
  }));
  const notice = /** @type {Element} */ (document.getElementById("search"));

  /** @type {(outer: Frame, inner: Frame) => boolean} */
  const holds = (outer, inner) =>
    inner.y <= outer.y &&
    inner.left >= outer.left - SLACK &&
    inner.left + inner.width <= outer.left + outer.width + SLACK;

  /** @param {Frame} target */
  function zoom(target) {
    for (const frame of frames) {
      const isCaller = holds(frame, target);
      const scale = 100 / target.width;

      frame.element.style.display = isCaller || holds(target, frame) ? "" : "none";
      frame.element.setAttribute("x", `${isCaller ? 0 : (frame.left - target.left) * scale}%`);
      frame.element.setAttribute("width", `${isCaller ? 100 : frame.width * scale}%`);
    }
  }

  /** @param {string} text */
  function search(text) {
    let share = 0;
    let covered = 0; // frames come in depth-first order, so those left of this are counted

    for (const frame of frames) {
      const found = text !== "" && frame !== frames[0] && frame.name.includes(text);

      frame.element.classList.toggle("found", found);
      if (found && frame.left >= covered - SLACK) {
        share += frame.width;
        covered = frame.left + frame.width;
      }
    }
    notice.textContent = text
      ? `${text}: ${share.toFixed(2)}% (Esc clears)`
      : "Click a frame to zoom, Esc to go back, / to search";
  }

  const ask = () => search(prompt("Find the functions whose names hold:") ?? "");

  document.documentElement.setAttribute("width", "100%");
  for (const frame of frames) frame.element.addEventListener("click", () => zoom(frame));
  notice.addEventListener("click", ask);
  window.addEventListener("keydown", (event) => {
    if (event.key === "/") {
      event.preventDefault();
      ask();
    } else if (event.key === "Escape") {
      zoom(frames[0]);
      search("");
    }
  });
  search("");
})();
