// Numbers as lines, with a mark for the step that a player is at.

import { div, grouped, span } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const HUE_STEP = 137.5;

export class LinePlot {
  #mark = div("mark");

  /** @param {Plot} plot */
  constructor({ rows, columns, lines }) {
    this.rows = rows;
    const finite = lines.flatMap((line) => [...line.lows, ...line.highs]).filter((value) => value !== null);
    const low = finite.reduce((least, value) => Math.min(least, value), Infinity);
    const high = finite.reduce((most, value) => Math.max(most, value), -Infinity);
    const drawing = document.createElementNS(SVG, "svg");
    drawing.setAttribute("viewBox", "0 0 1 1");
    drawing.setAttribute("preserveAspectRatio", "none");
    for (const [index, line] of lines.entries()) {
      const path = document.createElementNS(SVG, "path");
      path.setAttribute("d", pathOf(line, low, high));
      path.style.stroke = `oklch(62% 0.16 ${255 + index * HUE_STEP})`;
      drawing.append(path);
    }

    this.#mark.hidden = true;
    this.area = div("area", drawing, this.#mark);
    const scale = finite.length === 0 ? [] : [high, low].map((value) => span("", short(value)));
    const part = columns > lines.length ? `the first ${lines.length} of ${grouped(columns)} columns` : "";
    this.element = div(
      "plot",
      div("scale faint", ...scale),
      this.area,
      div("axis faint", span("", "0"), span("", part), span("", grouped(rows - 1))),
    );
    this.element.role = "img";
    this.element.ariaLabel = finite.length === 0 ? "No number is finite" : `A plot from ${low} to ${high}`;
  }

  /** @param {number} row */
  mark(row) {
    this.#mark.hidden = false;
    this.#mark.style.left = `${(100 * row) / (this.rows - 1)}%`;
  }
}

/** @param {number} value */
function short(value) {
  return String(Number.isInteger(value) && Math.abs(value) < 1e7 ? value : Number(value.toPrecision(3)));
}

/**
 * A point that is not finite leaves a gap.
 * @param {Plot["lines"][number]} line
 * @param {number} low
 * @param {number} high
 */
function pathOf({ lows, highs }, low, high) {
  /** @param {number} value */
  const y = (value) => (high === low ? 0.5 : (high / 2 - value / 2) / (high / 2 - low / 2)).toFixed(4);
  let path = "";
  let command = "M";
  for (const [point, least] of lows.entries()) {
    const most = highs[point];
    if (least === null || most === null) {
      command = "M";
      continue;
    }
    const x = (point / (lows.length - 1)).toFixed(4);
    path += `${command}${x} ${y(least)}L${x} ${y(most)}`;
    command = "L";
  }
  return path;
}
