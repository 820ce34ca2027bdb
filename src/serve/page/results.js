// The selection as a grid of pictures or as a table, with its empty, loading and error states.

import { ask } from "./api.js";
import { button, byId, element, errorNote, fill } from "./dom.js";
import { Listing } from "./listing.js";
import { Scroller } from "./scroller.js";
import { differ, go, linkTo, remember, selectionOf, state, UNFILTERED } from "./state.js";
import { columnWidths, gridTile, tableHeading, tableRow } from "./tiles.js";

const LEAST_TILE_WIDTH = 176;
const LEAST_NARROW_TILE_WIDTH = 132;
const NARROW_WIDTH = 600;
const CAPTION_HEIGHT = 22;
const ROW_HEIGHT = 30;
const MOST_COLUMNS = 60;
const FIRST_PAGE = 48;
/** Browsers limit how often the URL may change. */
const REMEMBER_MILLISECONDS = 200;
/** By then the first pictures have come, as a rule. */
const SETTLE_MILLISECONDS = 250;

/** Null if the records are shown as a table. @param {Overview} overview */
export function pictureKey(overview) {
  return state.table ? null : (state.picture ?? overview.picture_keys[0] ?? null);
}

/**
 * @typedef {object} Listeners
 * @property {(length: number | null, isComplete: boolean) => void} onLength
 * @property {(tile: Tile) => void} onTile
 * @property {() => void} onSettled The first page has come, or failed to.
 */

export class Results {
  #place = byId("results");
  #notice = byId("notice");
  /** @type {Listing | null} */
  #listing = null;
  /** Null until the first page has come. @type {Scroller | null} */
  #scroller = null;
  #remembering = 0;

  /**
   * @param {Overview} overview
   * @param {AbortSignal} signal
   * @param {Listeners} listeners
   */
  constructor(overview, signal, listeners) {
    this.overview = overview;
    this.listeners = listeners;
    this.keys = overview.keys.slice(0, MOST_COLUMNS);
    const resizes = new ResizeObserver(() => this.#arrange());
    resizes.observe(this.#place);
    this.#place.onkeydown = (event) => this.#moveFocus(event);
    signal.onabort = () => {
      resizes.disconnect();
      this.#close();
    };
    this.#open();
  }

  get #isTable() {
    return pictureKey(this.overview) === null && state.crops === null;
  }

  /** @param {State} before */
  update(before) {
    /** @param {State} of */
    const listed = (of) => [selectionOf(of), of.picture, of.table];
    if (differ(listed(before), listed(state))) {
      this.#open();
    } else if (differ([before.hide, before.bare], [state.hide, state.bare])) {
      this.#fillItems(() => true);
    } else if (before.at !== state.at) {
      this.#scroller?.scrollTo(state.at ?? 0);
    }
  }

  /** Only the list of all rows may be incomplete. @param {number} rows */
  learnCount(rows) {
    const listing = this.#listing;
    if (listing !== null && listing.length !== null && !listing.isComplete) {
      listing.length = rows;
      listing.isComplete = true;
      this.#arrange();
    }
  }

  /** A record that the selection lacks is opened instead. @param {number} row */
  async jumpTo(row) {
    try {
      const { position } = await ask("neighbours", { ...selectionOf(state), row });
      if (position === null) {
        go({ record: row });
      } else if (this.#listing !== null) {
        this.#listing.length = Math.max(this.#listing.length ?? 0, position + 1);
        this.#arrange();
        this.#scroller?.scrollTo(position);
        this.reveal(position);
      }
    } catch (error) {
      fill(this.#notice, errorNote(error));
    }
  }

  /** @param {number} position */
  reveal(position) {
    this.#scroller?.reveal(position);
    this.#scroller?.items.get(position)?.focus({ preventScroll: true });
  }

  #close() {
    clearTimeout(this.#remembering);
    this.#listing?.close();
    this.#scroller = null;
    fill(this.#place);
  }

  #open() {
    this.#close();
    fill(this.#notice, element("p", { className: "loading" }, "Loading…"));
    this.listeners.onLength(null, false);
    const parameters = { ...selectionOf(state), picture: pictureKey(this.overview) };
    this.#listing = new Listing(parameters, {
      onPage: (page) => this.#showPage(page),
      onError: (error) => this.#showError(error),
    });
    const first = state.at ?? 0;
    this.#listing.want(first, first + FIRST_PAGE);
    if (differ({ ...state, ...UNFILTERED, sort: null, shuffle: null }, state)) {
      // The page waits for the scan, whose progress should show.
      setTimeout(this.listeners.onSettled);
    }
  }

  /** @param {Page} page */
  #showPage(page) {
    fill(this.#notice, page.length === 0 && emptyNote());
    if (this.#scroller === null) {
      this.#scroller = this.#makeScroller(page.tiles);
      fill(this.#place, this.#scroller.viewport);
      const first = state.at ?? 0;
      this.#arrange();
      this.#scroller.scrollTo(first);
      setTimeout(this.listeners.onSettled, SETTLE_MILLISECONDS);
    }
    this.#arrange();
    this.#fillItems((item) => item.ariaBusy === "true");
  }

  /** @param {unknown} error */
  #showError(error) {
    fill(
      this.#notice,
      errorNote(error),
      button("Try again", () => this.#open()),
    );
    this.listeners.onSettled();
  }

  /** @param {Tile[]} firstTiles */
  #makeScroller(firstTiles) {
    const heading = this.#isTable && firstTiles.length > 0 ? tableHeading(this.keys, state.problems) : null;
    const scroller = new Scroller(
      heading,
      (position) => this.#makeItem(position),
      (from, to) => this.#showRange(from, to),
    );
    scroller.viewport.classList.add(this.#isTable ? "table" : "grid");
    const widths = columnWidths(this.keys, firstTiles, state.problems);
    scroller.viewport.style.setProperty("--columns", widths.map((width) => `${width}ch`).join(" "));
    scroller.viewport.style.setProperty("--width", `${widths.reduce((sum, width) => sum + width)}ch`);
    return scroller;
  }

  #arrange() {
    const listing = this.#listing;
    if (this.#scroller === null || listing === null) {
      return;
    }
    const count = listing.length ?? 0;
    this.listeners.onLength(count, listing.isComplete);
    if (this.#isTable) {
      this.#scroller.arrange({ count, columns: 1, lineHeight: ROW_HEIGHT });
      return;
    }
    const width = this.#scroller.viewport.clientWidth;
    const isSmall = width < NARROW_WIDTH || state.crops !== null;
    const columns = Math.max(1, Math.floor(width / (isSmall ? LEAST_NARROW_TILE_WIDTH : LEAST_TILE_WIDTH)));
    this.#scroller.arrange({
      count,
      columns,
      lineHeight: Math.round((0.85 * width) / columns) + CAPTION_HEIGHT,
    });
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #showRange(from, to) {
    this.#listing?.want(from, to);
    clearTimeout(this.#remembering);
    this.#remembering = setTimeout(
      () => remember({ at: this.#scroller?.first || null }),
      REMEMBER_MILLISECONDS,
    );
  }

  /** @param {number} position */
  #makeItem(position) {
    const item = element("a", { className: this.#isTable ? "row" : "tile", ariaBusy: "true", tabIndex: 0 });
    item.dataset.position = String(position);
    this.#fillItem(item, position);
    return item;
  }

  /** @param {(item: HTMLElement) => boolean} isStale */
  #fillItems(isStale) {
    for (const [position, item] of this.#scroller?.items ?? []) {
      if (isStale(item)) {
        this.#fillItem(item, position);
      }
    }
  }

  /**
   * @param {HTMLElement} item
   * @param {number} position
   */
  #fillItem(item, position) {
    const tile = this.#listing?.tiles.get(position);
    if (tile === undefined) {
      return;
    }
    item.ariaBusy = "false";
    item.dataset.row = String(tile.row);
    item.setAttribute("href", linkTo({ record: tile.row }));
    item.onclick = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
        event.preventDefault();
        go({ record: tile.row });
      }
    };
    fill(item, ...(this.#isTable ? tableRow(tile, this.keys, state.problems) : gridTile(tile)));
    this.listeners.onTile(tile);
  }

  /** @param {KeyboardEvent} event */
  #moveFocus(event) {
    if (this.#scroller === null || !(event.target instanceof HTMLElement) || event.altKey) {
      return;
    }
    const { count, columns } = this.#scroller.layout;
    const screen = columns * this.#scroller.linesInSight;
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -screen,
      PageDown: screen,
      Home: -count,
      End: count,
    };
    if (!this.#isTable) {
      Object.assign(moves, { ArrowLeft: -1, ArrowRight: 1 });
    }
    const move = moves[event.key];
    if (move !== undefined) {
      event.preventDefault();
      const position = Number(event.target.dataset.position ?? this.#scroller.first);
      this.reveal(Math.max(0, Math.min(position + move, count - 1)));
    }
  }
}

function emptyNote() {
  if (!differ({ ...state, ...UNFILTERED }, state)) {
    return element("p", {}, "This dataset has no records.");
  }
  const isOnlyProblems = !differ({ ...state, ...UNFILTERED, problems: true }, state);
  const words = isOnlyProblems ? "No record has a problem. " : "No record matches. ";
  return element(
    "p",
    {},
    words,
    button("Show all", () => go(UNFILTERED)),
  );
}
