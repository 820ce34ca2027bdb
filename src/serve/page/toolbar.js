// The two bars above the results: choosing a dataset, filtering, ordering and the way of looking.

import { button, byId, counted, div, element, fill, isTyping, span } from "./dom.js";
import { pictureKey } from "./results.js";
import { go, state, switchTo, UNFILTERED } from "./state.js";
import { openTakeaway } from "./takeaway.js";

const MOST_SEEDS = 1_000_000;

export class Toolbar {
  #count = element("strong", { id: "count" });
  #chips = div("chips");
  #search = element("input", { type: "search", placeholder: "Search text", ariaLabel: "Search text" });
  #sort = element("select", { ariaLabel: "Sort by" });
  #picture = element("select", { ariaLabel: "Picture key" });
  #direction = button("", () => go({ descending: !state.descending }), { ariaLabel: "Reverse the order" });
  #shuffle = button("Shuffle", () => go({ shuffle: randomSeed(), sort: null, descending: false }));
  #problems = button("Problems", () => go({ problems: !state.problems }), {
    title: "Show only the records with problems",
  });
  #table = button("Table", () => go({ table: !state.table, crops: null }));

  /**
   * @param {string[]} datasets
   * @param {Overview} overview
   * @param {(row: number) => void} jumpTo
   * @param {AbortSignal} signal
   */
  constructor(datasets, overview, jumpTo, signal) {
    this.overview = overview;
    this.keys = overview.keys;
    this.pictureKeys = overview.picture_keys;
    this.#search.onchange = () => go({ search: this.#search.value || null });
    this.#sort.onchange = () => {
      const sort = this.#sort.selectedIndex === 0 ? null : this.#sort.value;
      go({ sort, descending: false, shuffle: null });
    };
    this.#picture.onchange = () => go({ picture: this.#picture.value });
    addEventListener("keydown", (event) => this.#focusSearch(event), { signal });

    const takeAway = button("Take away", openTakeaway, { className: "primary" });
    fill(
      byId("toolbar"),
      sidebarToggle(),
      title(datasets, overview.name),
      this.#search,
      filterField(),
      takeAway,
    );
    const order = [this.#sort, this.#direction, this.#shuffle];
    const tools = div("tools", this.#problems, ...order, this.#picture, this.#table, jumpField(jumpTo));
    fill(byId("controls"), this.#count, this.#chips, tools);
    this.update();
  }

  /** @param {Summary} summary */
  learn({ keys }) {
    this.keys = [...new Set(keys.map((key) => key.name))];
    const withPictures = keys.filter((key) => key.has_pictures).map((key) => key.name);
    this.pictureKeys = [...new Set([...this.pictureKeys, ...withPictures])];
    this.update();
  }

  /**
   * @param {number | null} length Null while it is not known.
   * @param {boolean} isComplete
   */
  showCount(length, isComplete) {
    const words = length === null ? "" : counted(length, state.crops === null ? "record" : "crop");
    this.#count.textContent = isComplete || length === null ? words : `Over ${words}`;
  }

  update() {
    const shownKey = pictureKey(this.overview);
    if (document.activeElement !== this.#search) {
      this.#search.value = state.search ?? "";
    }
    fill(this.#sort, new Option("Stored order"), ...options(this.keys, state.sort, "By "));
    this.#direction.textContent = state.descending ? "↓" : "↑";
    this.#direction.hidden = state.sort === null;
    fill(this.#picture, ...options(this.pictureKeys, shownKey, ""));
    this.#picture.hidden = this.pictureKeys.length < 2 || state.table || state.crops !== null;
    this.#table.hidden = this.overview.picture_keys.length === 0;
    this.#table.ariaPressed = String(state.table);
    this.#problems.ariaPressed = String(state.problems);
    fill(this.#chips, ...chips());
  }

  /** @param {KeyboardEvent} event */
  #focusSearch(event) {
    if (event.key === "/" && !isTyping(event)) {
      event.preventDefault();
      this.#search.focus();
    }
  }
}

function randomSeed() {
  return Math.floor(Math.random() * MOST_SEEDS);
}

/**
 * @param {string[]} names
 * @param {string | null} chosen
 * @param {string} prefix
 */
function options(names, chosen, prefix) {
  return names.map((name) => new Option(prefix + name, name, false, name === chosen));
}

/**
 * @param {string[]} datasets
 * @param {string} name
 */
function title(datasets, name) {
  if (datasets.length === 1) {
    return element("h1", { title: name }, name);
  }
  const choice = element("select", { ariaLabel: "Dataset" }, ...options(datasets, name, ""));
  choice.onchange = () => switchTo(choice.value);
  return element("h1", {}, choice);
}

function sidebarToggle() {
  const toggle = button("Keys", () => {
    toggle.ariaPressed = String(document.body.classList.toggle("shows-sidebar"));
  });
  toggle.id = "sidebar-toggle";
  return toggle;
}

function filterField() {
  const field = element("input", {
    placeholder: "Filter, such as label=cat",
    ariaLabel: "Filter",
    title: "KEY=a,b   KEY!=a   KEY>=3   KEY~text   KEY   !KEY",
    spellcheck: false,
  });
  field.onkeydown = (event) => {
    if (event.key === "Enter" && field.value.trim() !== "") {
      go({ where: [...state.where, field.value.trim()] });
      field.value = "";
    }
  };
  return field;
}

/** @param {(row: number) => void} jumpTo */
function jumpField(jumpTo) {
  const field = element("input", { id: "jump", placeholder: "Go to #", ariaLabel: "Go to record" });
  field.inputMode = "numeric";
  field.pattern = "[0-9,]{1,15}";
  field.onkeydown = (event) => {
    if (event.key === "Enter" && field.value !== "" && field.reportValidity()) {
      // The key would otherwise go on to open the tile that gets the focus.
      event.preventDefault();
      jumpTo(Number(field.value.replaceAll(",", "")));
      field.value = "";
    }
  };
  return field;
}

/**
 * @param {string} words
 * @param {Partial<State>} removal
 */
function chip(words, removal) {
  const remove = button("×", () => go(removal), { ariaLabel: `Remove ${words}` });
  return element("span", { className: "chip", title: words }, span("", words), remove);
}

function chips() {
  const all = state.where.map((condition, index) =>
    chip(condition, { where: state.where.toSpliced(index, 1) }),
  );
  if (state.search !== null) {
    all.push(chip(`“${state.search}”`, { search: null }));
  }
  if (state.crops !== null) {
    all.push(chip(`crops of ${state.crops}`, { crops: null }));
  }
  if (state.shuffle !== null) {
    all.push(chip("shuffled", { shuffle: null }));
  }
  if (all.length > 1) {
    all.push(button("Clear", () => go({ ...UNFILTERED, shuffle: null }), { className: "plain" }));
  }
  return all;
}
