// The controls that step through an episode or a stack of frames.

import { button, div, element, grouped, span } from "./dom.js";

const STEP_MILLISECONDS = 100;

/** @typedef {(step: number) => Promise<void> | void} Follower */

export class Player {
  step = 0;
  /** @type {Follower[]} */
  #followers = [];
  #isPlaying = false;
  #isShowing = false;
  #toggle = button("Play", () => this.toggle());
  #counter = span("counter");

  /**
   * @param {number} steps
   * @param {(step: number) => void} onRest It has come to rest at this step.
   */
  constructor(steps, onRest = () => {}) {
    this.steps = steps;
    this.onRest = onRest;
    this.slider = element("input", { type: "range", min: "0", max: String(steps - 1), ariaLabel: "Step" });
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    this.slider.onchange = () => onRest(this.step);
    this.element = div("player", this.#toggle, this.slider, this.#counter);
    this.seek(0);
  }

  /** @param {Follower} follower */
  follow(follower) {
    this.#followers.push(follower);
    follower(this.step);
  }

  /** Steps that pass while one is being fetched are skipped. @param {number} step */
  async seek(step) {
    this.step = Math.max(0, Math.min(step, this.steps - 1));
    this.slider.valueAsNumber = this.step;
    this.#counter.textContent = `step ${grouped(this.step)} of 0 to ${grouped(this.steps - 1)}`;
    if (this.#isShowing) {
      return;
    }
    this.#isShowing = true;
    for (let shown = -1; shown !== this.step;) {
      shown = this.step;
      await Promise.allSettled(this.#followers.map((follower) => follower(shown)));
    }
    this.#isShowing = false;
  }

  async toggle() {
    if (this.#isPlaying) {
      this.#isPlaying = false;
      return;
    }
    this.#isPlaying = true;
    this.#toggle.textContent = "Pause";
    let step = this.step === this.steps - 1 ? 0 : this.step + 1;
    while (this.#isPlaying && step < this.steps && this.element.isConnected) {
      await Promise.all([this.seek(step), new Promise((resume) => setTimeout(resume, STEP_MILLISECONDS))]);
      step = this.step + 1;
    }
    this.#isPlaying = false;
    this.#toggle.textContent = "Play";
    if (this.element.isConnected) {
      this.onRest(this.step);
    }
  }
}
