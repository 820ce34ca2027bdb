// Making elements. Text only ever becomes a text node, so data can never be markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children Those that are null or false are left out.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function div(className, ...children) {
  return element("div", { className }, ...children);
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function span(className, ...children) {
  return element("span", { className }, ...children);
}

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {Partial<HTMLButtonElement>} properties
 */
export function button(text, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, text);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {unknown} error */
export function errorNote(error) {
  const words = error instanceof Error ? error.message : String(error);
  return element("p", { className: "error", role: "alert" }, words);
}

/**
 * Says that it is loading, and then shows what is made, or why that failed.
 * @param {Element} place
 * @param {() => Promise<Child>} make
 */
export async function fillLater(place, make) {
  fill(place, span("faint", "Loading…"));
  try {
    fill(place, await make());
  } catch (error) {
    fill(place, errorNote(error));
  }
}

/**
 * Calls back once, when an element first comes into sight.
 * @param {Element} watched
 * @param {() => void} onSight
 */
export function whenSeen(watched, onSight) {
  const observer = new IntersectionObserver((entries) => {
    if (entries.some((entry) => entry.isIntersecting)) {
      observer.disconnect();
      onSight();
    }
  });
  observer.observe(watched);
}

/**
 * Text to copy, with its button.
 * @param {string} text
 */
export function copyable(text) {
  const code = element("code", {}, text);
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // A frame or a page on another host may not use the clipboard.
      copy.textContent = "Press Ctrl-C";
    }
  });
  return div("copyable", code, copy);
}

/** @param {number} number */
export function grouped(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Whether a key press belongs to a field. @param {KeyboardEvent} event */
export function isTyping(event) {
  return event.target instanceof Element && event.target.matches("input, select, audio, video");
}
