import { div, linkButton, make, span } from "./shared.js";

const KEY_PAUSE_MS = 250;

// Range inputs that tell `changed` of every movement, and the server only of a release.
export class Sliders {
  constructor(send, changed) {
    this.send = send;
    this.changed = changed;
    this.values = {};
    this.unsent = {};
    this.sent = null;
    this.held = false;
    this.node = div("sliders");
  }

  update({ groups, answered }) {
    this.groups = groups;
    this.sliders = groups.flatMap((group) => group.sliders);
    this.node.hidden = !groups.length;
    const layout = JSON.stringify(groups, (name, value) => (name === "value" ? undefined : value));
    if (layout !== this.layout && !this.held) this.lay(layout);
    // Values from the server are stale while a thumb is held or a move is still on its way.
    this.settled = !this.moving && (this.sent === null || answered === this.sent);
    if (this.settled) for (const slider of this.sliders) this.show(slider.key, slider.value);
  }

  get moving() {
    return this.held || Object.keys(this.unsent).length > 0;
  }

  lay(layout) {
    const focused = this.node.getRootNode().activeElement?.dataset.key;
    this.layout = layout;
    this.parts = {};
    const all = (value) => Object.fromEntries(this.sliders.map((slider) => [slider.key, value(slider)]));
    const tuned = all((slider) => slider.tuned);
    const zero = all(() => 0);
    const resets = div(
      "resets",
      make("b", {}, "Weights"),
      linkButton("All tuned", () => this.set(tuned, true)),
      linkButton("All zero", () => this.set(zero)),
    );
    this.node.replaceChildren(resets, ...this.groups.map((group) => this.group(group)));
    for (const [key, value] of Object.entries(this.values)) if (this.parts[key]) this.show(key, value);
    this.parts[focused]?.input.focus();
  }

  group({ title, help, colour, sliders, whyZero, method }) {
    const heading = make("div", { class: "title", title: help }, title);
    const note = div("quiet note", whyZero);
    if (method) {
      const tryAlone = linkButton("Try it alone", () => this.send("method", method));
      note.append(" ", tryAlone);
    }
    const rows = sliders.map((slider) => this.row(slider));
    return make("div", { class: "group", style: `--tone:${colour}` }, heading, note, ...rows);
  }

  row({ key, symbol, name, most, tuned, note, idle }) {
    const input = make("input", {
      type: "range",
      min: 0,
      max: most,
      step: most > 5 ? 0.05 : 0.01,
      "data-key": key,
      "aria-label": `${symbol} ${name}`,
      onpointerdown: () => this.hold(),
      onpointerup: () => this.release(),
      onpointercancel: () => this.release(),
      oninput: () => this.slide(key, Number(input.value)),
    });
    const output = make("output");
    this.parts[key] = { input, output };
    const reset = (label, value) =>
      linkButton(label, () => this.set({ [key]: value }), { "aria-label": `Set ${symbol} to ${label}` });
    return div(
      idle ? "slider idle" : "slider",
      div("label", make("b", {}, symbol), span("cut", name), output),
      div("track", input, reset(`tuned ${tuned}`, tuned), reset("zero", 0)),
      div("quiet note", note),
    );
  }

  hold() {
    this.held = true;
  }

  release() {
    this.held = false;
    this.flush();
  }

  slide(key, value) {
    this.unsent[key] = value;
    this.show(key, value);
    this.settled = false;
    this.changed();
    clearTimeout(this.timer);
    if (!this.held) this.timer = setTimeout(() => this.flush(), KEY_PAUSE_MS);
  }

  show(key, value) {
    const { input, output } = this.parts[key];
    this.values[key] = value;
    input.value = value;
    input.style.setProperty("--share", value / input.max);
    output.textContent = value.toFixed(2);
  }

  set(values, reset = false) {
    for (const [key, value] of Object.entries(values)) this.show(key, value);
    this.unsent = reset ? {} : { ...this.unsent, ...values };
    this.settled = false;
    this.changed();
    this.flush(reset);
  }

  flush(reset = false) {
    clearTimeout(this.timer);
    if (!reset && !Object.keys(this.unsent).length) return;
    this.sent = Math.random();
    const values = this.unsent;
    this.unsent = {};
    this.send("moved", { values, reset, number: this.sent });
  }
}
