// A feature's values, a page at a time.

import { ask } from "./api.js";
import { button, div, element, fillLater, grouped, span } from "./dom.js";

const NUMBERS_IN_A_PAGE = 100;
const TEXTS_IN_A_PAGE = 20;

/**
 * @param {FeatureChoice} choice
 * @param {Look} look
 */
export function pagedValues(choice, { value_count: count, shape }) {
  const pageLength = shape === null ? TEXTS_IN_A_PAGE : NUMBERS_IN_A_PAGE;
  const page = div("");
  const extent = span("faint");
  let from = 0;

  /** @param {number} start */
  function turnTo(start) {
    from = start;
    const to = Math.min(from + pageLength, count);
    extent.textContent = `${grouped(from)} to ${grouped(to - 1)} of ${grouped(count)}`;
    back.disabled = from === 0;
    forward.disabled = to === count;
    last.disabled = to === count;
    fillLater(page, async () => list(await ask("values", { ...choice, from, to }), start, shape !== null));
  }

  const back = button("Previous", () => turnTo(from - pageLength));
  const forward = button("Next", () => turnTo(from + pageLength));
  const last = button("Last", () => turnTo(Math.floor((count - 1) / pageLength) * pageLength));
  turnTo(0);
  return div("values", page, count > pageLength && div("pager", back, forward, last, extent));
}

/**
 * @param {string[]} values
 * @param {number} start
 * @param {boolean} areNumbers
 */
function list(values, start, areNumbers) {
  const items = values.map((value, index) => element("li", { title: `Value ${start + index}` }, value));
  const className = areNumbers ? "numbers" : values.length === 1 && start === 0 ? "only" : "texts";
  return element("ol", { className, start }, ...items);
}
