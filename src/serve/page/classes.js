// The classes of boxes and masks, to hide one or to see its crops.

import { button, byId, div, element, fill, grouped, span } from "./dom.js";
import { cssColour } from "./picture.js";
import { adjust, go, state } from "./state.js";

export class Classes {
  #place = byId("classes");
  #list = div("class-list");
  #all = element("input", { type: "checkbox", onchange: () => adjust({ bare: !this.#all.checked }) });
  /** @type {Map<string, {line: HTMLElement, toggle: HTMLInputElement}>} */
  #known = new Map();

  constructor() {
    fill(this.#place, element("h2", {}, element("label", {}, this.#all, "Boxes and masks")), this.#list);
    this.#place.hidden = true;
    this.update();
  }

  /** Until the scan has ended, and for masks, only the pictures in sight tell. @param {ShownPicture | null} picture */
  learnFrom(picture) {
    if (picture === null) {
      return;
    }
    if (picture.has_masks) {
      this.#place.hidden = false;
    }
    for (const shown of [...picture.boxes, ...picture.mask_classes]) {
      if (!this.#known.has(shown.name)) {
        this.#list.append(this.#line(shown, null));
      }
    }
  }

  /** @param {Summary} summary */
  learn({ box_classes }) {
    for (const { name } of box_classes) {
      this.#known.get(name)?.line.remove();
    }
    this.#list.prepend(...box_classes.map((counted) => this.#line(counted, counted.count)));
  }

  update() {
    this.#all.checked = !state.bare;
    for (const [name, { toggle }] of this.#known) {
      toggle.checked = !state.hide.includes(name);
      toggle.disabled = state.bare;
    }
  }

  /**
   * @param {ColouredClass} shown
   * @param {number | null} boxes
   */
  #line({ name, colour }, boxes) {
    const toggle = element("input", {
      type: "checkbox",
      checked: !state.hide.includes(name),
      disabled: state.bare,
    });
    toggle.style.accentColor = cssColour(colour);
    toggle.onchange = () => {
      const others = state.hide.filter((hidden) => hidden !== name);
      adjust({ hide: toggle.checked ? others : [...others, name] });
    };
    const line = div("class", element("label", { title: name }, toggle, span("name", name)));
    if (boxes !== null) {
      const showCrops = () => go({ crops: name, table: false });
      const properties = {
        className: "plain",
        ariaLabel: `Crops of ${name}`,
        title: "See them side by side",
      };
      line.append(button(`${grouped(boxes)} ${boxes === 1 ? "crop" : "crops"}`, showCrops, properties));
    }
    this.#known.set(name, { line, toggle });
    this.#place.hidden = false;
    return line;
  }
}
