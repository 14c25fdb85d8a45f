import { count, div, make, mounted, span } from "../../../kgcore/display/web/shared.js";
import { Sliders } from "../../../kgcore/display/web/sliders.js";
import { drawSurface } from "./surface.js";

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(3)}`;
const tile = (label, value, note) => div("figure", div("quiet", label), make("b", {}, value), div("quiet", note));

function metricTile({ label, before, after }) {
  return tile(label, after.toFixed(3), `${signed(after - before)} on ${before.toFixed(3)}`);
}

class Tuner {
  constructor(root, send) {
    this.send = send;
    this.sliders = new Sliders(send, () => this.moved());
    this.figures = div("figures");
    this.caption = div("quiet");
    this.surfaces = div("surfaces");
    this.guide = div("quiet");
    this.movers = div("movers");
    this.results = div("results", this.figures, this.caption, this.surfaces, this.guide, this.movers);
    root.append(this.sliders.node, this.results);
  }

  update(data) {
    this.data = data;
    this.sliders.update(data);
    this.caption.textContent = data.caption;
    this.guide.textContent = data.guide;
    const counts = [tile("Helped", count(data.helped), "queries"), tile("Hurt", count(data.hurt), "queries")];
    this.figures.replaceChildren(...data.figures.map(metricTile), ...counts);
    this.movers.replaceChildren(...Object.entries(data.movers).map(([title, rows]) => this.moverList(title, rows)));
    this.moved();
  }

  moverList(title, rows) {
    const buttons = rows.map(({ row, query, before, after }) => {
      const attributes = {
        class: "mover",
        title: `${query}\nOpen in Predict`,
        onclick: () => this.send("opened", row),
      };
      return make("button", attributes, span("cut", query), span("", `${count(before)} → ${count(after)}`));
    });
    return div("", make("b", {}, title), ...(buttons.length ? buttons : [div("quiet", "None.")]));
  }

  moved() {
    this.results.dataset.settled = this.sliders.settled;
    // The charts take longer to lay out than the figures, so they wait for the frame after.
    this.redraw ??= requestAnimationFrame(() => setTimeout(() => this.drawSurfaces(), 10));
  }

  drawSurfaces() {
    this.redraw = null;
    this.surfaces.replaceChildren(...this.data.surfaces.map((surface) => drawSurface(surface, this.sliders)));
  }
}

export default mounted(Tuner);
