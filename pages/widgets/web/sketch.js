const WIDTH = 680;
const halfWidth = (node) => 10 + 3.5 * node.label.length;

// A few entities at given places, joined by labelled arrows.
class Sketch {
  constructor(root) { this.root = root; }

  update({ nodes, edges }) {
    const at = (node) => [Math.max(halfWidth(node) + 2, Math.min(WIDTH - halfWidth(node) - 2, node.x * WIDTH)), node.y];
    const lines = edges.map(({ from, to, kind }) => {
      const [[x1, y1], [x2, y2]] = [at(nodes[from]), at(nodes[to])];
      const [dx, dy] = [x2 - x1, y2 - y1];
      const short = Math.min((halfWidth(nodes[to]) + 2) / Math.abs(dx), 15 / Math.abs(dy));
      const tip = `translate(${x2 - dx * short} ${y2 - dy * short}) rotate(${(Math.atan2(dy, dx) * 180) / Math.PI})`;
      return make("g", { class: kind }, make("line", { x1, y1, x2, y2 }), make("path", { d: "M0 0L-9 -4V4Z", transform: tip }));
    });
    const labels = edges.map(({ from, to, label }) => {
      const [[x1, y1], [x2, y2]] = [at(nodes[from]), at(nodes[to])];
      // Lines crowd together at the main entities, so a label keeps to the other end.
      const share = 0.5 + 0.02 * (nodes[from].main - nodes[to].main);
      const shown = label.length > 26 ? `…${label.slice(-25)}` : label;
      return make("text", { class: "label", x: x1 + share * (x2 - x1), y: y1 + share * (y2 - y1) + (y1 !== y2 ? 0 : nodes[from].main && nodes[to].main ? -9 : 22) }, shown, make("title", {}, label));
    });
    const boxes = Object.values(nodes).map((node) =>
      make("g", { class: node.main ? "node main" : "node", transform: `translate(${at(node)})` }, make("title", {}, node.title),
        make("rect", { x: -halfWidth(node), y: -13, width: 2 * halfWidth(node), height: 26, rx: 13 }), make("text", {}, node.label)));
    const height = Math.max(...Object.values(nodes).map((node) => node.y)) + 32;
    this.root.replaceChildren(make("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "A small graph" }, ...lines, ...labels, ...boxes));
  }
}

export default mounted(Sketch);
