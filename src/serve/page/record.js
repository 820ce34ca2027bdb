// The dialog of one record. The arrow keys go to its neighbours in the selection.

import { ask } from "./api.js";
import { button, byId, counted, div, element, errorNote, fill, grouped, isTyping, span } from "./dom.js";
import { featureCard, fileLinks } from "./feature.js";
import { Player } from "./player.js";
import { adjust, differ, go, remember, selectionOf, state } from "./state.js";

/** @type {Neighbours} */
const NOWHERE = { position: null, previous: null, next: null };

export class RecordDialog {
  #dialog = /** @type {HTMLDialogElement} */ (byId("record"));
  #title = element("h2");
  #body = element("div", { className: "body", tabIndex: -1, autofocus: true });
  #previous = button("←", () => this.#move("previous"), { ariaLabel: "Previous record" });
  #next = button("→", () => this.#move("next"), { ariaLabel: "Next record" });
  #neighbours = Promise.resolve(NOWHERE);
  /** Moves wait for one another, so that no key press is lost. */
  #moves = Promise.resolve();
  /** In the selection, as far as it is known. @type {number | null} */
  #position = null;
  /** @type {Player | null} */
  #player = null;
  #loading = new AbortController();

  /**
   * @param {(position: number) => void} onClose
   * @param {AbortSignal} signal
   */
  constructor(onClose, signal) {
    this.onClose = onClose;
    const close = () => go({ record: null, step: null });
    const header = element("header", {}, this.#title, this.#previous, this.#next, button("Close", close));
    fill(this.#dialog, header, this.#body);
    this.#dialog.oncancel = (event) => {
      event.preventDefault();
      close();
    };
    this.#dialog.onclick = (event) => {
      const isOnTheBackdrop = event.target === this.#dialog;
      if (isOnTheBackdrop) {
        close();
      }
    };
    addEventListener("keydown", (event) => this.#press(event), { signal });
    this.#show();
  }

  /** @param {State} before */
  update(before) {
    if (differ([before.record, selectionOf(before)], [state.record, selectionOf(state)])) {
      this.#show();
    }
  }

  /** A record's problems are known only after the scan. @param {boolean} mayHaveProblems */
  reloadIf(mayHaveProblems) {
    if (mayHaveProblems && state.record !== null) {
      this.#show();
    }
  }

  async #show() {
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    const row = state.record;
    if (row === null) {
      this.#close();
      return;
    }
    this.#title.textContent = `Record ${grouped(row)}`;
    this.#body.ariaBusy = "true";
    if (!this.#dialog.open) {
      fill(this.#body, element("p", { className: "faint" }, "Loading…"));
      this.#dialog.showModal();
    }
    this.#neighbours = this.#findNeighbours(row, signal);
    try {
      fill(this.#body, ...this.#contents(row, await ask("record", { row }, signal)));
    } catch (error) {
      if (signal.aborted) {
        return;
      }
      fill(this.#body, errorNote(error));
    }
    this.#body.ariaBusy = "false";
  }

  #close() {
    const wasOpen = this.#dialog.open;
    this.#dialog.close();
    // That stops its sounds and players.
    fill(this.#body);
    if (wasOpen && this.#position !== null) {
      this.onClose(this.#position);
    }
  }

  /**
   * @param {number} row
   * @param {AbortSignal} signal
   */
  async #findNeighbours(row, signal) {
    const parameters = { ...selectionOf(state), row, likely: this.#position };
    // The results behind the dialog say what is wrong with a selection.
    const neighbours = await ask("neighbours", parameters, signal).catch(() => NOWHERE);
    if (!signal.aborted) {
      this.#position = neighbours.position;
      this.#previous.ariaDisabled = String(neighbours.previous === null);
      this.#next.ariaDisabled = String(neighbours.next === null);
    }
    return neighbours;
  }

  /** @param {"previous" | "next"} side */
  #move(side) {
    this.#moves = this.#moves.then(async () => {
      const neighbour = (await this.#neighbours)[side];
      if (neighbour !== null && state.record !== null) {
        this.#position = neighbour.position;
        adjust({ record: neighbour.row, step: null });
      }
    });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (!this.#dialog.open || isTyping(event) || event.altKey || event.metaKey) {
      return;
    }
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
      event.preventDefault();
      this.#move(event.key === "ArrowLeft" ? "previous" : "next");
    } else if (event.key === " " && event.target === this.#body && this.#player !== null) {
      event.preventDefault();
      this.#player.toggle();
    }
  }

  /**
   * @param {number} row
   * @param {Details} details
   */
  #contents(row, details) {
    const { whereabouts, source_row, problems, folder, files, steps } = details;
    this.#player = steps === null ? null : new Player(steps, (step) => remember({ step: step || null }));
    this.#player?.seek(state.step ?? 0);
    const origin = source_row === null ? "" : `Record ${grouped(source_row)} of the whole dataset. `;
    const prefix = details.is_damaged ? "It is damaged: " : "";
    const columns = { pictures: div("pictures"), others: div("others") };
    this.#addFeatures(row, details, 0, columns);
    return [
      ...problems.map((problem) => errorNote(prefix + problem)),
      this.#player?.element ?? null,
      div("features", columns.pictures, columns.others),
      div("about", span("faint", `${origin}${whereabouts}.`), fileLinks(folder, files)),
    ];
  }

  /**
   * @param {number} row
   * @param {Details} details
   * @param {number} first The number of its first feature.
   * @param {{pictures: HTMLElement, others: HTMLElement}} columns
   */
  #addFeatures(row, { features, feature_count, folder }, first, columns) {
    for (const feature of features) {
      const card = featureCard(row, folder, feature, this.#player);
      const isVisual = feature.picture !== null || feature.guesses.some((guess) => guess.look?.picture);
      (isVisual ? columns.pictures : columns.others).append(card);
    }
    const from = first + features.length;
    if (from < feature_count) {
      const more = button(`Show more of ${counted(feature_count, "key")}`, async () => {
        more.remove();
        try {
          this.#addFeatures(row, await ask("record", { row, from }), from, columns);
        } catch (error) {
          columns.others.append(errorNote(error));
        }
      });
      columns.others.append(more);
    }
  }
}
