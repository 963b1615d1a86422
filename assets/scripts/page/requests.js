// Requests to the server. Routes are relative, so that they keep the page's secret path.

/** @import { SceneSource } from "../types.js" */

/** @param {unknown} data */
export const posting = (data) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(data),
});

/**
 * Null if the server has gone. The picture stays, and the next message tries again.
 * @param {string} route
 * @param {object} [data]
 */
const fetchJson = (route, data) =>
  fetch(route, data && posting(data))
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);

/** @type {SceneSource} */
export const serverScenes = {
  whole: () => fetchJson("canvas/scene"),
  labels: (values) => fetchJson("canvas/shapes", values),
};

/**
 * Gives each line of JSON as soon as it is whole.
 * @param {ReadableStream<BufferSource>} body
 */
export async function* jsonLines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let begun = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const [first, ...later] = chunk.value.split("\n");
    begun += first;
    for (const next of later) {
      yield JSON.parse(begun);
      begun = next;
    }
  }
}
