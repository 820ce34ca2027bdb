// The dialog that hands a selection to the command line and to Python.

import { apiUrl, ask } from "./api.js";
import { button, byId, copyable, div, element, fill, fillLater } from "./dom.js";
import { selectionOf, state } from "./state.js";

export function openTakeaway() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("takeaway"));
  const close = button("Close", () => dialog.close());
  const body = div("body");
  fill(dialog, element("header", {}, element("h2", {}, "Take the selection away"), close), body);
  dialog.showModal();
  fillLater(body, async () => lines(await ask("takeaway", selectionOf(state))));
}

/** @param {Takeaway} takeaway */
function lines({ command, python, needs_rows }) {
  const href = apiUrl("rows.txt", selectionOf(state));
  const download = element("a", { href, download: "rows.txt", className: "file" }, "rows.txt");
  const use = needs_rows ? "Both lines below read it." : "It has a number on each line, for --rows.";
  return div(
    "",
    element("h3", {}, "The record numbers"),
    element("p", {}, download, ` ${use}`),
    element("h3", {}, "Write them to a new file"),
    copyable(command),
    element("h3", {}, "Open them in Python"),
    copyable(python),
  );
}
