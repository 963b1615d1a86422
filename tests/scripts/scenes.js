// Scenes as Python would send them.

const columns = (names, list) =>
  Object.fromEntries(names.split(" ").map((name) => [name, list.map((each) => each[name])]));
const linkColumns = (links) => columns("source port target targetPort stroke spots far", links);

export const box = (id, row, x = 0, more = {}) => ({
  id,
  row,
  x,
  width: 80,
  height: 26,
  name: `n${id}`,
  op: "Relu",
  title: "Relu",
  category: "activation",
  lines: [],
  inBody: 0,
  ...more,
});

export const link = (source, target, more = {}) => ({
  source,
  port: 0,
  target,
  targetPort: 0,
  stroke: "data",
  spots: [],
  far: 0,
  ...more,
});

export function update({ boxes = [], links = [], goneBoxes = [], goneRows = [], ...more }) {
  const rows = [...new Set(boxes.map(({ row }) => row))].map((key) => ({ key, height: 26 }));
  return {
    scene: "s",
    number: 1,
    matched: [],
    unmatched: [],
    overlay: { classes: [], tags: [], links: linkColumns([]), addedLinks: [], removedLinks: [] },
    part: {
      boxes: columns(Object.keys(box()).join(" "), boxes),
      links: linkColumns(links),
      rows: columns("key height", rows),
      goneBoxes,
      goneRows,
    },
    ...more,
  };
}
