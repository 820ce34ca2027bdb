// What one record looks like in the grid, and in the table.

import { counted, div, element, grouped, span } from "./dom.js";
import { Picture } from "./picture.js";

const THUMBNAIL_SIDE = 256;

/** @param {Tile} tile */
export function gridTile(tile) {
  const { row, crop, picture, problems } = tile;
  let face;
  if (picture !== null) {
    face = new Picture(row, picture, THUMBNAIL_SIDE * Math.min(devicePixelRatio, 2), crop).element;
  } else if (tile.is_damaged) {
    face = div("blank damaged", element("strong", {}, "Damaged"), problems.join("; "));
  } else {
    face = div("blank", "No picture");
  }
  const hasCause = problems.length > 0 && !tile.is_damaged;
  return [
    div(
      "face",
      face,
      hasCause && element("div", { className: "cause", title: problems.join("\n") }, problems.join("; ")),
    ),
    div("caption", span("faint", grouped(row)), span("name", caption(tile))),
  ];
}

/** @param {Tile} tile */
function caption({ crop, picture, class: name }) {
  if (crop !== null) {
    return `box ${crop}`;
  }
  if (picture !== null && picture.guess !== null) {
    return name === null ? "a guess" : `${name} · a guess`;
  }
  if (picture !== null && picture.frames > 1) {
    return name ?? counted(picture.frames, "frame");
  }
  return name ?? "";
}

/**
 * @param {string[]} keys
 * @param {boolean} hasProblems
 */
export function tableHeading(keys, hasProblems) {
  const names = ["#", ...(hasProblems ? ["Problem"] : []), ...keys];
  return div("row heading", ...names.map((name) => cell(name, "")));
}

/**
 * @param {Tile} tile
 * @param {string[]} keys
 * @param {boolean} hasProblems
 */
export function tableRow({ row, is_damaged, problems, cells }, keys, hasProblems) {
  const number = cell(grouped(row), "faint");
  if (is_damaged) {
    return [number, cell(`Damaged: ${problems.join("; ")}`, "damaged wide")];
  }
  const texts = new Map(cells.map(({ key, text }) => [key, text]));
  const causes = hasProblems ? [cell(problems.join("; "), "damaged")] : [];
  return [number, ...causes, ...keys.map((key) => cell(texts.get(key) ?? "", ""))];
}

/**
 * Each column is as wide as the first rows need.
 * @param {string[]} keys
 * @param {Tile[]} tiles
 * @param {boolean} hasProblems
 */
export function columnWidths(keys, tiles, hasProblems) {
  const longest = new Map(keys.map((key) => [key, Math.min(key.length, 28)]));
  for (const { key, text } of tiles.flatMap((tile) => tile.cells)) {
    longest.set(key, Math.max(longest.get(key) ?? 0, text.length));
  }
  const characters = [9, ...(hasProblems ? [60] : []), ...keys.map((key) => longest.get(key) ?? 0)];
  return characters.map((count) => Math.max(count, 5) + 4);
}

/**
 * @param {string} text
 * @param {string} className
 */
function cell(text, className) {
  return element("span", { className, title: text }, text);
}
