// Has the server count and scan the dataset, and shows how far that is and what is wrong with it.

import { ask } from "./api.js";
import { button, byId, counted, div, element, errorNote, fill } from "./dom.js";

const POLL_MILLISECONDS = 400;

export class Survey {
  #place = byId("survey");
  #hasStarted = false;

  /**
   * @param {Overview} overview
   * @param {AbortSignal} signal
   * @param {{onCount: (rows: number) => void, onSummary: (summary: Summary) => void}} listeners
   */
  constructor(overview, signal, listeners) {
    this.overview = overview;
    this.signal = signal;
    this.listeners = listeners;
    this.#show();
  }

  start() {
    if (this.#hasStarted) {
      return;
    }
    this.#hasStarted = true;
    const { download } = this.overview;
    if (download === null) {
      this.#run();
    } else {
      const note = element("p", {}, `Statistics and filters need every record, which downloads ${download}.`);
      this.#show(
        note,
        button("Read them all", () => this.#run()),
      );
    }
  }

  /** @param {import("./dom.js").Child[]} children */
  #show(...children) {
    fill(this.#place, div("faint", this.overview.extent), ...children);
  }

  async #run() {
    const words = div("faint", "Reading the records…");
    const bar = element("progress", { ariaLabel: "Reading the records" });
    this.#show(words, bar);
    const poll = setInterval(() => this.#poll(words, bar), POLL_MILLISECONDS);
    try {
      this.listeners.onCount(await ask("count", {}, this.signal));
      const summary = await ask("summary", {}, this.signal);
      this.#show(report(summary));
      this.listeners.onSummary(summary);
    } catch (error) {
      if (!this.signal.aborted) {
        this.#show(
          errorNote(error),
          button("Try again", () => this.#run()),
        );
      }
    } finally {
      clearInterval(poll);
    }
  }

  /**
   * @param {HTMLElement} words
   * @param {HTMLProgressElement} bar
   */
  async #poll(words, bar) {
    // If the server has gone, the request that waits for the scan says so.
    const headway = await ask("headway", {}, this.signal).catch(() => null);
    if (headway !== null && headway.total > 0) {
      bar.value = headway.done / headway.total;
      words.textContent = `${headway.work}… ${Math.floor(100 * bar.value)} %`;
    }
  }
}

/** @param {Summary} summary */
function report(summary) {
  if (summary.problems === 0) {
    return div("faint", "No problem was found.");
  }
  const title = element("summary", {}, counted(summary.problems, "problem"));
  return element("details", { className: "report" }, title, element("pre", {}, summary.report));
}
