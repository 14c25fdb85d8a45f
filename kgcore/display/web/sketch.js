import { make, mounted } from "./shared.js";

const WIDTH = 680;
const MARGIN = 32;
const BOX_HEIGHT = 26;
// How far apart the middles of two links between the same entities lie.
const BEND = 20;
const LONGEST_LABEL = 26;

const halfWidth = (node) => 10 + 3.5 * node.label.length;

function centre(node) {
  const edge = halfWidth(node) + 2;
  return { x: Math.max(edge, Math.min(WIDTH - edge, node.x * WIDTH)), y: node.y };
}

// A quadratic curve. The first link of a pair is straight, and further ones bend to either side in turn.
function curve(link, nodes) {
  const start = centre(nodes[link.from]);
  const end = centre(nodes[link.to]);
  const side = (link.bend % 2 ? 1 : -1) * Math.sign(link.to - link.from);
  const offset = (side * BEND * Math.ceil(link.bend / 2)) / Math.hypot(end.x - start.x, end.y - start.y);
  const shift = { x: offset * (start.y - end.y), y: offset * (end.x - start.x) };
  const middle = { x: (start.x + end.x) / 2 + shift.x, y: (start.y + end.y) / 2 + shift.y };
  return { start, end, middle, control: { x: middle.x + shift.x, y: middle.y + shift.y } };
}

function arrow(link, nodes) {
  const { start, end, control } = curve(link, nodes);
  const dx = end.x - control.x;
  const dy = end.y - control.y;
  const inside = Math.min((halfWidth(nodes[link.to]) + 2) / Math.abs(dx), (BOX_HEIGHT / 2 + 2) / Math.abs(dy));
  const degrees = (Math.atan2(dy, dx) * 180) / Math.PI;
  const tip = `translate(${end.x - dx * inside} ${end.y - dy * inside}) rotate(${degrees})`;
  const line = make("path", { class: "line", d: `M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}` });
  return make("g", { class: link.kind }, line, make("path", { d: "M0 0L-9 -4V4Z", transform: tip }));
}

function caption(link, nodes) {
  const { start, end, middle } = curve(link, nodes);
  // Between two boxes in one lane there may be no room on the line itself.
  const gap = Math.abs(end.x - start.x) - halfWidth(nodes[link.from]) - halfWidth(nodes[link.to]);
  const shown = link.label.length > LONGEST_LABEL ? `…${link.label.slice(1 - LONGEST_LABEL)}` : link.label;
  const cramped = start.y === end.y && gap < 7 * shown.length + 20;
  const y = middle.y + (cramped ? 22 : 0);
  return make("text", { class: "label", x: middle.x, y }, shown, make("title", {}, link.label));
}

function box(node) {
  const { x, y } = centre(node);
  const size = { x: -halfWidth(node), y: -BOX_HEIGHT / 2, width: 2 * halfWidth(node), height: BOX_HEIGHT };
  const parts = [make("title", {}, node.title), make("rect", { ...size, rx: 13 }), make("text", {}, node.label)];
  return make("g", { class: node.main ? "node main" : "node", transform: `translate(${x} ${y})` }, ...parts);
}

// A few entities at given places, joined by labelled arrows.
export class Sketch {
  constructor(root) {
    this.root = root;
  }

  update({ nodes, edges }) {
    const points = [...Object.values(nodes), ...edges.map((link) => curve(link, nodes).middle)];
    const top = Math.min(...points.map((point) => point.y)) - MARGIN;
    const bottom = Math.max(...points.map((point) => point.y)) + MARGIN;
    const frame = { viewBox: `0 ${top} ${WIDTH} ${bottom - top}`, role: "img", "aria-label": "A small graph" };
    const arrows = edges.map((link) => arrow(link, nodes));
    const captions = edges.map((link) => caption(link, nodes));
    this.root.replaceChildren(make("svg", frame, ...arrows, ...captions, ...Object.values(nodes).map(box)));
  }
}

export default mounted(Sketch);
