// The page's state, which is the query of its URL and nothing else.

export const token = new URLSearchParams(location.search).get("token") ?? "";

/** @type {Set<(before: State) => void>} */
const listeners = new Set();

export let state = parse(location.search);

/** What shows every record, in the stored order. @type {Partial<State>} */
export const UNFILTERED = { where: [], search: null, problems: false, crops: null };

/**
 * @param {string} search
 * @returns {State}
 */
function parse(search) {
  const query = new URLSearchParams(search);
  /** @param {string} name */
  const number = (name) => (/^\d{1,15}$/.test(query.get(name) ?? "") ? Number(query.get(name)) : null);
  return {
    dataset: query.get("dataset"),
    where: query.getAll("where"),
    search: query.get("search"),
    problems: query.has("problems"),
    sort: query.get("sort"),
    descending: query.has("descending"),
    shuffle: number("shuffle"),
    crops: query.get("crops"),
    picture: query.get("picture"),
    table: query.has("table"),
    hide: query.getAll("hide"),
    bare: query.has("bare"),
    at: number("at"),
    record: number("record"),
    step: number("step"),
  };
}

/**
 * A URL's query with the token. What is null or false is left out.
 * @param {Record<string, Parameter>} parameters
 */
export function queryOf(parameters) {
  const query = new URLSearchParams({ token });
  for (const [name, value] of Object.entries(parameters)) {
    for (const each of [value].flat()) {
      if (each !== null && each !== false) {
        query.append(name, each === true ? "1" : String(each));
      }
    }
  }
  return `?${query}`;
}

/** The part of a state that chooses the rows and their order. @param {State} of */
export function selectionOf({ dataset, where, search, problems, sort, descending, shuffle, crops }) {
  return { dataset, where, search, problems, sort, descending, shuffle, crops };
}

/**
 * @param {unknown} left
 * @param {unknown} right
 */
export function differ(left, right) {
  return JSON.stringify(left) !== JSON.stringify(right);
}

/** @param {(before: State) => void} listener */
export function onChange(listener) {
  listeners.add(listener);
}

function reread() {
  const before = state;
  state = parse(location.search);
  for (const listener of listeners) {
    listener(before);
  }
}

/** The link to a changed state. @param {Partial<State>} changes */
export function linkTo(changes) {
  const next = { ...state, ...changes };
  if (differ(selectionOf(next), selectionOf(state))) {
    next.at = null;
  }
  return queryOf(next);
}

/** A change that Back undoes. @param {Partial<State>} changes */
export function go(changes) {
  history.pushState(null, "", linkTo(changes));
  reread();
}

/** A change that Back passes over. @param {Partial<State>} changes */
export function adjust(changes) {
  history.replaceState(null, "", linkTo(changes));
  reread();
}

/** Notes what the page shows already, and tells nobody. @param {Partial<State>} changes */
export function remember(changes) {
  history.replaceState(null, "", linkTo(changes));
  state = parse(location.search);
}

/** Nothing of one dataset's state applies to another. @param {string} dataset */
export function switchTo(dataset) {
  go({ ...parse(""), dataset });
}

addEventListener("popstate", reread);
