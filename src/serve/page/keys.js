// Each key with its histogram or commonest values. A click on a bar filters by it.

import { ask } from "./api.js";
import { byId, counted, div, element, fill, fillLater, grouped, span, whenSeen } from "./dom.js";
import { go, state } from "./state.js";

/** So many narrow keys are open from the start. */
const OPEN_KEYS = 12;

export class Keys {
  #place = byId("keys");
  /** @type {Map<HTMLElement, Bar>} */
  #bars = new Map();
  /** A browser has few connections to a server, so these requests take turns. @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {Overview} overview
   * @param {AbortSignal} signal
   */
  constructor(overview, signal) {
    this.signal = signal;
    fill(
      this.#place,
      element("h2", {}, "Keys"),
      ...overview.keys.map((name) => div("key waiting name", name)),
    );
  }

  /** @param {Summary} summary */
  learn({ keys, keys_left_out, rows }) {
    const opened = keys.filter((key) => key.is_narrow).slice(0, OPEN_KEYS);
    const entries = keys.map((key) => this.#entry(key, rows, opened.includes(key)));
    const rest = keys_left_out > 0 && div("faint", `and ${counted(keys_left_out, "more key")}`);
    fill(this.#place, element("h2", {}, "Keys"), ...entries, rest);
  }

  update() {
    for (const [drawn, bar] of this.#bars) {
      drawn.ariaPressed = String(isChosen(bar));
    }
  }

  /**
   * @param {KeySummary} key
   * @param {number} rows
   * @param {boolean} open
   */
  #entry({ name, content, description, present }, rows, open) {
    const presence = present < rows ? `, in ${counted(present, "record")}` : "";
    const title = element("summary", { title: name }, span("name", name), span("faint", content + presence));
    const chart = div("chart");
    const about = description !== null && element("p", { className: "faint" }, description);
    whenSeen(chart, () => fillLater(chart, async () => this.#chart(await this.#distribution(name))));
    return element("details", { className: "key", open }, title, about, chart);
  }

  /** @param {string} key */
  #distribution(key) {
    const reply = this.#queue.then(() => ask("distribution", { key }, this.signal));
    // Its failure is shown where it was asked for.
    this.#queue = reply.catch(() => {});
    return reply;
  }

  /** @param {Distribution} distribution */
  #chart({ is_histogram, bars, note }) {
    if (bars.length === 0) {
      return span("faint", note ?? "It has no values.");
    }
    const most = Math.max(...bars.map((bar) => bar.count));
    const drawn = bars.map((bar) => this.#bar(bar, bars, most, is_histogram));
    const ends = [bars[0].label.split(" to ")[0], bars[bars.length - 1].label.split(" to ")[1]];
    return div(
      "",
      div(is_histogram ? "histogram" : "top-values", ...drawn),
      is_histogram && div("axis faint", ...ends.map((end) => span("", end))),
      note !== null && div("faint", note),
    );
  }

  /**
   * @param {Bar} bar
   * @param {Bar[]} all
   * @param {number} most
   * @param {boolean} isBin
   */
  #bar(bar, all, most, isBin) {
    const words = `${bar.label}: ${grouped(bar.count)}`;
    const drawn = element("button", { type: "button", title: words, ariaLabel: words });
    if (!isBin) {
      drawn.append(span("name", bar.label), span("faint", grouped(bar.count)));
    }
    // A rare value must still be seen.
    drawn.style.setProperty("--share", `${bar.count === 0 ? 0 : Math.max((100 * bar.count) / most, 3)}%`);
    drawn.disabled = bar.conditions.length === 0 || bar.count === 0;
    drawn.ariaPressed = String(isChosen(bar));
    drawn.onclick = () => {
      const replaced = all.flatMap((other) => other.conditions);
      const kept = state.where.filter((condition) => !replaced.includes(condition));
      go({ where: isChosen(bar) ? kept : [...kept, ...bar.conditions] });
    };
    this.#bars.set(drawn, bar);
    return drawn;
  }
}

/** @param {Bar} bar */
function isChosen({ conditions }) {
  return conditions.length > 0 && conditions.every((condition) => state.where.includes(condition));
}
