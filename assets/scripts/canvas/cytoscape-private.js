// Every use of Cytoscape's and dash-cytoscape's private names. Each has a browser test.

/** @import { Core } from "cytoscape" */

/**
 * @param {any} container the component's element, whose private parts have no types
 * @returns {Core | null}
 */
export function adoptCytoscape(container) {
  const cy = container?._cyreg?.cy;
  // The component adds its listeners last, so it is ready once this one is there.
  const echo = cy
    ?.emitter()
    .listeners.find((/** @type {{ type: string }} */ listener) => listener.type === "dragfree");
  if (!echo) return null;

  // The echo copies the elements back into the component's props, which then redraws from them.
  cy.off("dragfree add remove", echo.callback);
  // The layer cache asks for a canvas as tall as the graph, and draws nothing if that is refused.
  cy.renderer().data.lyrTxrCache.getLayers = () => null;
  // Cached textures are drawn scaled and between pixels, which blurs their text.
  for (const cache of ["eleTxrCache", "lblTxrCache", "slbTxrCache", "tlbTxrCache"]) {
    cy.renderer().data[cache].getElement = () => null;
  }
  return cy;
}
