import { div, make } from "./shared.js";

const LINKED = 3;
const NAMED = 3;
const MOST_DOTS = 150;
const WIDEST_LINE = 6;
// Of the map's width and height.
const MARGIN_PERCENT = { x: 6, y: 13 };
const LINE_OF_TEXT = 0.1;
const ABOUT_MAP =
  "Each ◆ stands amid the entities that it scores highest. Lines show how much each lifts the first three.";

// In percent, so that the map stretches with the board while its marks keep their size.
function position([x, y]) {
  const within = (share, margin) => `${margin + share * (100 - 2 * margin)}%`;
  return { x: within(x, MARGIN_PERCENT.x), y: within(y, MARGIN_PERCENT.y) };
}

const markAt = (point, classes, ...parts) => make("svg", { ...position(point), class: classes }, ...parts);

// Candidates go by their index, as on the board. `term(key, i)` is what a weight, or with null the base, gives one.
export class QueryMap {
  constructor() {
    this.dots = make("g", { class: "dots" });
    this.live = make("g");
    this.legend = div("quiet");
    const chart = make(
      "svg",
      { class: "chart", role: "img", "aria-label": "A map of the query" },
      this.dots,
      this.live,
    );
    this.node = div("map", chart, this.legend);
  }

  update({ map, names }) {
    this.map = map;
    this.names = names;
    this.node.hidden = !map;
    if (!map) return;
    const terms = map.anchors.filter(({ key }) => key).map(({ symbol, name }) => `${symbol}: ${name.toLowerCase()}.`);
    this.legend.textContent = [...terms, ABOUT_MAP].join(" ");
    const stride = Math.ceil(map.points.length / MOST_DOTS);
    const shown = map.points.filter((_, i) => i % stride === 0).map(position);
    this.dots.replaceChildren(...shown.map(({ x, y }) => make("circle", { cx: x, cy: y, r: 1.8 })));
  }

  draw(order, term) {
    if (!this.map) return;
    const ranked = order.map((i, place) => this.candidate(i, place)).reverse();
    const anchors = this.map.anchors.map((anchor, n) => this.anchor(anchor, n));
    this.live.replaceChildren(...this.lines(order, term), ...ranked, ...anchors, ...this.captions(order));
  }

  lines(order, term) {
    const links = this.map.anchors.flatMap((anchor) => {
      const least = Math.min(...order.map((i) => term(anchor.key, i)));
      return order.slice(0, LINKED).map((i) => ({ anchor, i, lead: term(anchor.key, i) - least }));
    });
    const greatest = Math.max(...links.map((link) => link.lead));
    return links
      .filter((link) => link.lead > 0)
      .map(({ anchor, i, lead }) => {
        const from = position(anchor.point);
        const to = position(this.map.points[i]);
        const ends = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
        const stroke = { stroke: anchor.colour, "stroke-width": (WIDEST_LINE * lead) / greatest };
        return make("line", { ...ends, ...stroke, "data-term": anchor.key ?? "base" });
      });
  }

  candidate(i, place) {
    const parts = [make("title", {}, this.names[i]), make("circle", { r: 8.5 }), make("text", {}, place + 1)];
    return markAt(this.map.points[i], "candidate", ...parts);
  }

  // Two terms often stand together, so their labels go above and below in turn.
  anchor({ point, symbol, colour }, n) {
    const diamond = make("path", { d: "M0 -8L8 0L0 8L-8 0Z", fill: colour });
    const label = make("text", { y: n % 2 ? 16 : -16, class: "caption" }, symbol);
    return markAt(point, "anchor", diamond, label);
  }

  // The first names, each on its roomier side, unless an earlier one stands on the same line.
  captions(order) {
    const { points } = this.map;
    const first = order.slice(0, NAMED);
    const apart = (one, other) => Math.abs(points[one][1] - points[other][1]) > LINE_OF_TEXT;
    return first
      .filter((i, n) => first.slice(0, n).every((earlier) => apart(i, earlier)))
      .map((i) => {
        const toLeft = points[i][0] > 0.5;
        const side = { x: toLeft ? -12 : 12, class: toLeft ? "caption left" : "caption right" };
        return markAt(points[i], "", make("text", side, this.names[i].slice(0, 24)));
      });
  }
}
