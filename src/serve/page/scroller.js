// A grid of any length, of which only the lines in sight exist.
//
// Browsers cap the height of an element, so a very long grid is scaled: the scroll bar then stands
// for a share of the whole, and `offset` says where in the whole we really are.

import { div } from "./dom.js";

const TALLEST_PIXELS = 8_000_000;
/** So many lines are kept beyond each edge. */
const SPARE_LINES = 2;

/**
 * @typedef {object} Layout
 * @property {number} count
 * @property {number} columns
 * @property {number} lineHeight
 */

export class Scroller {
  /** The items that exist, by their positions. @type {Map<number, HTMLElement>} */
  items = new Map();
  /** @type {Layout} */
  layout = { count: 0, columns: 1, lineHeight: 1 };
  #offset = 0;
  /** What we last set `scrollTop` to. If it is still that, nobody has moved the bar. */
  #ownScrollTop = 0;
  #lines = div("lines");
  #spacer = div("spacer", this.#lines);

  /**
   * @param {HTMLElement | null} heading It stays in sight.
   * @param {(position: number) => HTMLElement} makeItem
   * @param {(from: number, to: number) => void} onRange
   */
  constructor(heading, makeItem, onRange) {
    this.heading = heading;
    this.makeItem = makeItem;
    this.onRange = onRange;
    this.viewport = div("viewport", heading, this.#spacer);
    this.viewport.onscroll = () => this.#followBar();
    this.viewport.addEventListener("wheel", (event) => this.#followWheel(event), { passive: false });
  }

  /** The position of the first item in sight. */
  get first() {
    return Math.round(this.#offset / this.layout.lineHeight) * this.layout.columns;
  }

  get linesInSight() {
    return Math.max(1, Math.floor(this.#height / this.layout.lineHeight));
  }

  get #height() {
    return this.viewport.clientHeight - (this.heading?.offsetHeight ?? 0);
  }

  get #wholeHeight() {
    return Math.ceil(this.layout.count / this.layout.columns) * this.layout.lineHeight;
  }

  /** Pixels of the whole for each pixel that the bar moves. */
  get #scale() {
    return Math.max(1, (this.#wholeHeight - this.#height) / (TALLEST_PIXELS - this.#height));
  }

  /** What was first in sight stays so. @param {Layout} layout */
  arrange(layout) {
    const isReflowed = layout.columns !== this.layout.columns || layout.lineHeight !== this.layout.lineHeight;
    const first = this.first;
    this.layout = layout;
    this.#spacer.style.height = `${Math.min(this.#wholeHeight, TALLEST_PIXELS)}px`;
    this.#lines.style.gridTemplateColumns = `repeat(${layout.columns}, minmax(0, 1fr))`;
    this.#lines.style.gridAutoRows = `${layout.lineHeight}px`;
    this.#moveTo(isReflowed ? this.#topOf(first) : this.#offset);
  }

  /** @param {number} position */
  scrollTo(position) {
    this.#moveTo(this.#topOf(position));
  }

  /** Scrolls no further than it must. @param {number} position */
  reveal(position) {
    const top = this.#topOf(position);
    const least = top + this.layout.lineHeight - this.#height;
    this.#moveTo(Math.min(top, Math.max(least, this.#offset)));
  }

  /** @param {number} position */
  #topOf(position) {
    return Math.floor(position / this.layout.columns) * this.layout.lineHeight;
  }

  /** @param {number} offset */
  #moveTo(offset) {
    this.#offset = Math.max(0, Math.min(offset, this.#wholeHeight - this.#height));
    const scrollTop = this.#offset / this.#scale;
    // Setting it would end a smooth scroll that is under way.
    if (Math.abs(this.viewport.scrollTop - scrollTop) >= 1) {
      this.viewport.scrollTop = scrollTop;
    }
    this.#ownScrollTop = this.viewport.scrollTop;
    this.#draw();
  }

  #followBar() {
    if (this.viewport.scrollTop !== this.#ownScrollTop) {
      this.#ownScrollTop = this.viewport.scrollTop;
      this.#offset = this.viewport.scrollTop * this.#scale;
      this.#draw();
    }
  }

  /** Left to the browser, a scaled grid would leap past whole screens. @param {WheelEvent} event */
  #followWheel(event) {
    if (this.#scale > 1 && !event.ctrlKey && Math.abs(event.deltaY) > Math.abs(event.deltaX)) {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : this.layout.lineHeight;
      this.#moveTo(this.#offset + event.deltaY * pixels);
    }
  }

  #draw() {
    const { count, columns, lineHeight } = this.layout;
    const firstLine = Math.max(0, Math.floor(this.#offset / lineHeight) - SPARE_LINES);
    const endLine = Math.ceil((this.#offset + this.#height) / lineHeight) + SPARE_LINES;
    const from = firstLine * columns;
    const to = Math.min(endLine * columns, count);
    this.#lines.style.top = `${this.viewport.scrollTop - this.#offset + firstLine * lineHeight}px`;

    for (const [position, item] of this.items) {
      if (position < from || position >= to) {
        discard(item);
        this.items.delete(position);
      }
    }
    // Items that stay are not moved, so they keep the focus.
    let next = null;
    for (let position = to - 1; position >= from; position -= 1) {
      let item = this.items.get(position);
      if (item === undefined) {
        item = this.makeItem(position);
        this.items.set(position, item);
        this.#lines.insertBefore(item, next);
      }
      next = item;
    }
    this.onRange(from, to);
  }
}

/** @param {HTMLElement} item */
function discard(item) {
  // That cancels the request, and with it the server's work.
  for (const image of item.querySelectorAll("img")) {
    image.onerror = null;
    image.removeAttribute("src");
  }
  item.remove();
}
