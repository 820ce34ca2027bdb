// Asking the server. Every URL is relative, so the page works behind any proxy.

import { queryOf, state } from "./state.js";

/**
 * @typedef {object} Replies
 * @property {string[]} datasets
 * @property {Overview} overview
 * @property {Headway} headway
 * @property {number} count
 * @property {Summary} summary
 * @property {Distribution} distribution
 * @property {Page} page
 * @property {Neighbours} neighbours
 * @property {Takeaway} takeaway
 * @property {Details} record
 * @property {string[]} values
 * @property {Plot} plot
 */

/**
 * @param {string} name
 * @param {Record<string, Parameter>} parameters
 */
export function apiUrl(name, parameters) {
  return `api/${name}${queryOf({ dataset: state.dataset, ...parameters })}`;
}

/** @param {string} path */
export function treeUrl(path) {
  return `tree/${path.split("/").map(encodeURIComponent).join("/")}${queryOf({})}`;
}

/**
 * Its error has the server's own words.
 * @param {string} url
 * @param {AbortSignal} [signal]
 */
export async function fetched(url, signal) {
  let reply;
  try {
    reply = await fetch(url, { signal });
  } catch (cause) {
    signal?.throwIfAborted();
    throw new Error("The server does not answer. Is it still running?", { cause });
  }
  if (!reply.ok) {
    throw new Error((await reply.text()).trim() || reply.statusText);
  }
  return reply;
}

/**
 * @template {keyof Replies} Name
 * @param {Name} name
 * @param {Record<string, Parameter>} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<Replies[Name]>}
 */
export async function ask(name, parameters = {}, signal) {
  const reply = await fetched(apiUrl(name, parameters), signal);
  return reply.json();
}
