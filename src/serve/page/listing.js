// The tiles of one selection, fetched as they come into sight.

import { ask } from "./api.js";

/** Tiles further than this from those in sight are forgotten. */
const KEPT_DISTANCE = 2000;

export class Listing {
  /** By their positions. @type {Map<number, Tile>} */
  tiles = new Map();
  /** Null until the first page has come. @type {number | null} */
  length = null;
  isComplete = false;
  #wanted = { from: 0, to: 0 };
  /** @type {{from: number, to: number, controller: AbortController} | null} */
  #request = null;

  /**
   * @param {Record<string, Parameter>} parameters
   * @param {{onPage: (page: Page) => void, onError: (error: unknown) => void}} listeners
   */
  constructor(parameters, listeners) {
    this.parameters = parameters;
    this.listeners = listeners;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  want(from, to) {
    this.#wanted = { from, to };
    const request = this.#request;
    // The first request also works out the selection, which is worth waiting for.
    if (request !== null && this.length !== null && (request.to <= from || request.from >= to)) {
      this.close();
    }
    this.#fetchMissing();
  }

  close() {
    this.#request?.controller.abort();
    this.#request = null;
  }

  async #fetchMissing() {
    let { from, to } = this.#wanted;
    if (this.length !== null && this.isComplete) {
      to = Math.min(to, this.length);
    }
    while (from < to && this.tiles.has(from)) {
      from += 1;
    }
    while (from < to && this.tiles.has(to - 1)) {
      to -= 1;
    }
    if (from >= to || this.#request !== null) {
      return;
    }
    const controller = new AbortController();
    this.#request = { from, to, controller };
    try {
      const page = await ask("page", { ...this.parameters, from, to }, controller.signal);
      this.#request = null;
      this.#take(page, from);
      this.listeners.onPage(page);
      this.#fetchMissing();
    } catch (error) {
      if (!controller.signal.aborted) {
        this.#request = null;
        this.listeners.onError(error);
      }
    }
  }

  /**
   * @param {Page} page
   * @param {number} from
   */
  #take(page, from) {
    this.length = Math.max(this.length ?? 0, page.length);
    this.isComplete ||= page.is_complete;
    for (const position of this.tiles.keys()) {
      if (Math.abs(position - from) > KEPT_DISTANCE) {
        this.tiles.delete(position);
      }
    }
    for (const [index, tile] of page.tiles.entries()) {
      this.tiles.set(from + index, tile);
    }
  }
}
