const KEY_PAUSE_MS = 250;

// Range inputs that tell `changed` of every movement, and the server only of a release.
class Sliders {
  constructor(send, changed) {
    Object.assign(this, { send, changed, values: {}, unsent: {}, sent: null, held: false });
    this.node = make("div", { class: "sliders" });
  }

  update({ sliders, answered }) {
    const layout = JSON.stringify(sliders.map((s) => [s.key, s.tuned, s.note]));
    this.sliders = sliders;
    this.node.hidden = !sliders.length;
    if (layout !== this.layout && !this.held) this.lay(layout);
    // Values from the server are stale while a thumb is held or a move is still on its way.
    this.settled = !this.held && !Object.keys(this.unsent).length && (this.sent === null || answered === this.sent);
    if (this.settled) for (const slider of sliders) this.show(slider.key, slider.value);
  }

  lay(layout) {
    const focused = this.node.getRootNode().activeElement?.dataset.key;
    this.layout = layout;
    this.parts = {};
    const all = (value, reset) => () => this.set(Object.fromEntries(this.sliders.map((s) => [s.key, value(s)])), reset);
    this.node.replaceChildren(
      make("div", { class: "resets" }, make("b", {}, "Weights"),
        make("button", { class: "link", onclick: all((s) => s.tuned, true) }, "All tuned"),
        make("button", { class: "link", onclick: all(() => 0, false) }, "All zero")),
      ...this.sliders.flatMap((slider, index) => [
        ...(slider.group === this.sliders[index - 1]?.group ? [] : [this.group(slider)]),
        this.row(slider),
      ]));
    for (const [key, value] of Object.entries(this.values)) if (this.parts[key]) this.show(key, value);
    this.parts[focused]?.input.focus();
  }

  group(slider) {
    return make("div", { class: "group", style: `--tone:${slider.colour}`, title: slider.help }, slider.group);
  }

  row({ key, symbol, name, most, tuned, note, colour }) {
    const input = make("input", {
      type: "range", min: 0, max: most, step: most > 5 ? 0.05 : 0.01, "data-key": key, "aria-label": `${symbol} ${name}`,
      onpointerdown: () => { this.held = true; },
      onpointerup: () => { this.held = false; this.flush(); },
      onpointercancel: () => { this.held = false; this.flush(); },
      oninput: () => {
        this.show(key, (this.unsent[key] = Number(input.value)));
        this.settled = false;
        this.changed();
        clearTimeout(this.timer);
        if (!this.held) this.timer = setTimeout(() => this.flush(), KEY_PAUSE_MS);
      },
    });
    const output = make("output");
    this.parts[key] = { input, output };
    const reset = (label, value) =>
      make("button", { class: "link", "aria-label": `Set ${symbol} to ${label}`, onclick: () => this.set({ [key]: value }) }, label);
    return make("div", { class: note.startsWith("no") ? "slider idle" : "slider", style: `--tone:${colour}` },
      make("div", { class: "label" }, make("b", {}, symbol), make("span", { class: "cut" }, name), output),
      make("div", { class: "track" }, input, reset(`tuned ${tuned}`, tuned), reset("zero", 0)),
      make("div", { class: "quiet note" }, note));
  }

  show(key, value) {
    this.values[key] = value;
    this.parts[key].input.value = value;
    this.parts[key].input.style.setProperty("--share", value / this.parts[key].input.max);
    this.parts[key].output.textContent = value.toFixed(2);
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
    this.send("moved", { values: this.unsent, reset, number: this.sent });
    this.unsent = {};
  }
}
