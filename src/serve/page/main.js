// Opens the dataset that the URL names, and keeps the parts of the page in step with the state.

import { ask } from "./api.js";
import { Classes } from "./classes.js";
import { byId, element, errorNote, fill } from "./dom.js";
import { Keys } from "./keys.js";
import { RecordDialog } from "./record.js";
import { Results } from "./results.js";
import { onChange, queryOf, state } from "./state.js";
import { Survey } from "./survey.js";
import { Toolbar } from "./toolbar.js";

/** The parts of the page, for one dataset. */
class View {
  /**
   * @param {string[]} datasets
   * @param {Overview} overview
   * @param {AbortSignal} signal It ends when another dataset is opened.
   */
  constructor(datasets, overview, signal) {
    document.title = `${overview.name} · tfr serve`;
    this.classes = new Classes();
    this.keys = new Keys(overview, signal);
    this.toolbar = new Toolbar(datasets, overview, (row) => this.results.jumpTo(row), signal);
    this.survey = new Survey(overview, signal, {
      onCount: (rows) => this.results.learnCount(rows),
      onSummary: (summary) => this.learn(summary),
    });
    this.results = new Results(overview, signal, {
      onLength: (length, isComplete) => this.toolbar.showCount(length, isComplete),
      onTile: (tile) => this.classes.learnFrom(tile.picture),
      // The scan waits until now, so that it does not slow the first screen.
      onSettled: () => this.survey.start(),
    });
    this.record = new RecordDialog((position) => this.results.reveal(position), signal);
  }

  /** @param {Summary} summary */
  learn(summary) {
    this.classes.learn(summary);
    this.keys.learn(summary);
    this.toolbar.learn(summary);
    this.record.reloadIf(summary.problems > 0);
  }

  /** @param {State} before */
  update(before) {
    this.toolbar.update();
    this.classes.update();
    this.keys.update();
    this.results.update(before);
    this.record.update(before);
  }
}

/** @type {View | null} */
let view = null;
let opening = new AbortController();

async function open() {
  opening.abort();
  opening = new AbortController();
  const { signal } = opening;
  view = null;
  try {
    const [datasets, overview] = await Promise.all([
      ask("datasets", {}, signal),
      ask("overview", {}, signal),
    ]);
    view = new View(datasets, overview, signal);
  } catch (error) {
    if (!signal.aborted) {
      fill(byId("results"));
      fill(
        byId("notice"),
        errorNote(error),
        element("a", { href: queryOf({}), className: "file" }, "Start again"),
      );
    }
  }
}

onChange((before) => (before.dataset === state.dataset ? view?.update(before) : open()));
open();
