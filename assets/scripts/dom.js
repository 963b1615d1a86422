// The document, with types.

import { required } from "./required.js";

export const root = document.documentElement;

/** @param {string} id */
export const byId = (id) => document.getElementById(id);

/**
 * An element that has to be there.
 * @param {string} id
 */
export const element = (id) => required(byId(id));

/** @param {string} id */
export const inputBox = (id) => /** @type {HTMLInputElement} */ (element(id));

/**
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export const find = (selector) => document.querySelector(selector);

/** @param {string} selector */
export const findAll = (selector) =>
  /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/**
 * @param {Element} start
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export const closest = (start, selector) => start.closest(selector);

export function dropFocus() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/**
 * Listens on the document, since Dash replaces the elements within it.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {(event: DocumentEventMap[Type] & { target: HTMLElement }) => unknown} respond
 */
export function listen(type, respond, capture = false) {
  document.addEventListener(type, /** @type {(event: Event) => unknown} */ (respond), capture);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * Calls back whenever elements have come or gone, which Dash does a moment after a reply.
 * @param {() => unknown} respond
 */
export function afterDrawing(respond) {
  new MutationObserver(respond).observe(document.body, { childList: true, subtree: true });
}

/**
 * Keeps a key from the browser and from the page's shortcuts.
 * @param {Event} event
 */
export function consume(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
