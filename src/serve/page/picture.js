// A feature's picture, with its boxes over it. The server tints the masks.

import { apiUrl, fetched } from "./api.js";
import { div, element, fill, span } from "./dom.js";
import { state } from "./state.js";

/** A smaller picture is enlarged with sharp pixels, as it is stored. */
const SMALL_SIDE = 128;
/** A thinner matrix is stretched, or it would be a line. */
const MOST_RATIO = 12;

/** @param {Colour} colour */
export function cssColour(colour) {
  return `rgb(${colour.join(" ")})`;
}

export class Picture {
  #image = element("img", { decoding: "async" });

  /**
   * @param {number} row
   * @param {ShownPicture} shown
   * @param {number} side The longest that it may have.
   * @param {number | null} crop Only this box of it.
   */
  constructor(row, shown, side, crop = null) {
    const isAnnotated = !state.bare && crop === null;
    const masks = isAnnotated && shown.has_masks;
    const { feature, guess } = shown;
    this.parameters = {
      row,
      feature,
      guess,
      side: Math.round(side),
      crop,
      masks,
      hide: masks ? state.hide : null,
    };

    const boxes = isAnnotated ? shown.boxes.filter((box) => !state.hide.includes(box.name)) : [];
    this.frame = div("frame", this.#image, ...boxes.map(outline));
    this.element = div("picture", this.frame);
    this.#fit(shown.width, shown.height);
    this.#image.alt = `The picture of record ${row}`;
    this.#image.onload = () => this.#fit(this.#image.naturalWidth, this.#image.naturalHeight);
    this.#image.onerror = () => this.#explain();
    this.#image.src = apiUrl("picture", this.parameters);
  }

  /** It ends once the frame is shown, or has failed. @param {number} frame */
  async show(frame) {
    const next = element("img", { src: apiUrl("picture", { ...this.parameters, frame }) });
    // Decoded aside, so that the last frame stays until then. A failure shows when it is set below.
    await next.decode().catch(() => {});
    this.#image.src = next.src;
    if (!this.frame.isConnected) {
      fill(this.element, this.frame);
    }
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  #fit(width, height) {
    const ratio = Math.max(1 / MOST_RATIO, Math.min(width / height, MOST_RATIO));
    this.element.style.setProperty("--ratio", String(ratio));
    this.frame.classList.toggle("small", Math.max(width, height) <= SMALL_SIDE);
  }

  /** An image does not tell why it failed, so the server is asked again. */
  async #explain() {
    let cause = "";
    try {
      await fetched(this.#image.src);
    } catch (error) {
      cause = error instanceof Error ? error.message : "";
    }
    fill(this.element, div("blank damaged", element("strong", {}, "It cannot be shown"), cause));
  }
}

/** @param {ShownPicture["boxes"][number]} box */
function outline({ name, colour, corners }) {
  const [x1, y1, x2, y2] = corners.map((corner) => 100 * Math.max(0, Math.min(corner, 1)));
  const drawn = div("box", span("", name));
  drawn.style.setProperty("--colour", cssColour(colour));
  drawn.style.inset = `${Math.min(y1, y2)}% ${100 - Math.max(x1, x2)}% ${100 - Math.max(y1, y2)}% ${Math.min(x1, x2)}%`;
  drawn.classList.toggle("at-top", Math.min(y1, y2) < 8);
  return drawn;
}
