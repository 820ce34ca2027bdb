// One feature of an open record, in every way that it can be looked at.

import { ask, treeUrl } from "./api.js";
import { copyable, div, element, fillLater, span, whenSeen } from "./dom.js";
import { Picture } from "./picture.js";
import { Player } from "./player.js";
import { LinePlot } from "./plot.js";
import { pagedValues } from "./values.js";

const LARGE_SIDE = 1600;
const GUESS_SIDE = 512;
/** Of a step with more numbers, only the plot is shown. */
const MOST_NUMBERS_OF_A_STEP = 16;
const SOUND = /\.(wav|flac|mp3|ogg|m4a)$/;
const VIDEO = /\.(mp4|webm)$/;

/**
 * @param {string} folder
 * @param {string[]} paths
 */
export function fileLinks(folder, paths) {
  const links = paths.map((path) => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    const href = treeUrl(`${folder}/${path}`);
    return element("a", { className: "file", href, download: name, title: `Download ${path}` }, name);
  });
  return div("files", ...links);
}

/**
 * @param {number} row
 * @param {string} folder
 * @param {FeatureDetails} feature
 * @param {Player | null} episode
 */
export function featureCard(row, folder, feature, episode) {
  const { key, preview, note, files, guesses, picture } = feature;
  const choice = { row, feature: feature.position, guess: null };
  const player = feature.is_in_step ? episode : null;
  const isWholePreview = feature.is_number_list && feature.value_count <= 4 && !preview.endsWith("...");
  const media = files.filter((path) => SOUND.test(path) || VIDEO.test(path));
  const hasMore = picture !== null || feature.plot_rows !== null || media.length > 0 || guesses.length > 0;

  const card = element(
    "section",
    { className: "feature", ariaLabel: key },
    element("h3", {}, span("name", key), (!feature.is_text || player !== null) && span("preview", preview)),
    note !== null && element("p", { className: "error" }, note),
    ...media.map((path) => mediaPlayer(treeUrl(`${folder}/${path}`), SOUND.test(path))),
    guesses.length > 0 ? guessCards(choice, guesses, episode) : drawing(choice, feature, LARGE_SIDE, player),
    player !== null && picture === null && valuesOfTheStep(choice, feature, player),
  );
  const hasValues =
    feature.shape !== null || feature.is_text || (picture === null && feature.value_count > 1);
  if (hasValues && !isWholePreview && feature.value_count > 0) {
    card.append(values(choice, feature, !hasMore && player === null));
  }
  card.append(fileLinks(folder, files));
  card.classList.toggle("has-picture", picture !== null && guesses.length === 0);
  card.classList.toggle("has-guesses", guesses.length > 0);
  return card;
}

/**
 * @param {string} src
 * @param {boolean} isSound
 */
function mediaPlayer(src, isSound) {
  return element(isSound ? "audio" : "video", { src, controls: true, preload: "metadata" });
}

/**
 * Its picture or plot, if it has one.
 * @param {FeatureChoice} choice
 * @param {Look} look
 * @param {number} side
 * @param {Player | null} episode
 */
function drawing(choice, { picture, plot_rows }, side, episode) {
  if (picture !== null) {
    const shown = new Picture(choice.row, picture, side);
    if (picture.frames === 1) {
      return shown.element;
    }
    const player = episode ?? new Player(picture.frames);
    player.follow((step) => shown.show(step));
    return div("", shown.element, episode === null && player.element);
  }
  if (plot_rows === null) {
    return null;
  }
  const place = div("plot-place");
  whenSeen(place, () => fillLater(place, () => plot(choice, plot_rows, episode)));
  return place;
}

/**
 * @param {FeatureChoice} choice
 * @param {number} rows
 * @param {Player | null} episode
 */
async function plot(choice, rows, episode) {
  const drawn = new LinePlot(await ask("plot", { ...choice, rows }));
  if (episode !== null) {
    episode.follow((step) => drawn.mark(step));
    drawn.area.onclick = async (event) => {
      const { left, width } = drawn.area.getBoundingClientRect();
      await episode.seek(Math.round(((event.clientX - left) / width) * (rows - 1)));
      episode.onRest(episode.step);
    };
  }
  return drawn.element;
}

/**
 * @param {FeatureChoice} choice
 * @param {Look} look
 * @param {Player} episode
 */
function valuesOfTheStep(choice, { value_count }, episode) {
  const width = value_count / episode.steps;
  if (width > MOST_NUMBERS_OF_A_STEP) {
    return null;
  }
  const line = div("now");
  whenSeen(line, () =>
    episode.follow(async (step) => {
      const ofStep = await ask("values", { ...choice, from: step * width, to: (step + 1) * width });
      line.textContent = ofStep.join(", ");
    }),
  );
  return line;
}

/**
 * @param {FeatureChoice} choice
 * @param {Look} look
 * @param {boolean} isOpen
 */
function values(choice, look, isOpen) {
  const place = div("values-place");
  whenSeen(place, () => place.append(pagedValues(choice, look)));
  return isOpen ? place : element("details", {}, element("summary", {}, "Values"), place);
}

/**
 * @param {FeatureChoice} choice
 * @param {ShownGuess[]} guesses
 * @param {Player | null} episode
 */
function guessCards(choice, guesses, episode) {
  const cards = guesses.map(({ spec, evidence, option, look }, guess) =>
    div(
      "guess",
      element("h4", {}, span("name", spec), span("faint", guess === 0 ? "the likeliest" : "less likely")),
      look === null
        ? div("blank", "It does not fit this record.")
        : guessed({ ...choice, guess }, look, episode),
      element("p", { className: "faint" }, evidence),
      copyable(option),
    ),
  );
  const words = element("p", { className: "faint" }, "Nothing stores its type or shape. These are guesses.");
  return div("", words, div("guesses", ...cards));
}

/**
 * @param {FeatureChoice} choice
 * @param {Look} look
 * @param {Player | null} episode
 */
function guessed(choice, look, episode) {
  const isInStep = episode !== null && look.picture?.frames === episode.steps;
  return drawing(choice, look, GUESS_SIDE, isInStep ? episode : null) ?? values(choice, look, true);
}
