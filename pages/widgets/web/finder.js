import { div, make, mounted, span } from "../../../kgcore/display/web/shared.js";

const PAUSE_MS = 90;
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

// A search box whose matches come from the server as one types.
class Finder {
  constructor(root, send) {
    this.send = send;
    this.active = 0;
    this.open = false;
    this.list = make("div", {
      class: "matches",
      role: "listbox",
      id: "matches",
      onmousedown: (event) => event.preventDefault(),
    });
    this.input = make("input", {
      type: "text",
      role: "combobox",
      autocomplete: "off",
      spellcheck: "false",
      "aria-controls": "matches",
      onfocus: () => this.input.select(),
      onblur: () => this.close(),
      oninput: () => this.search(),
      onkeydown: (event) => this.key(event),
    });
    root.append(this.input, this.list);
  }

  update(data) {
    this.data = data;
    this.input.placeholder = `${data.label}: type a name or an id`;
    this.input.setAttribute("aria-label", data.label);
    if (!this.open) this.input.value = data.chosen;
    if (this.waiting && this.fresh()) this.pick(0);
    this.draw();
  }

  fresh() {
    return this.data.typed === this.input.value;
  }

  search() {
    this.open = true;
    this.active = 0;
    this.waiting = false;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send("typed", { typed: this.input.value }), PAUSE_MS);
  }

  key(event) {
    if (event.key in STEPS) this.step(STEPS[event.key]);
    else if (event.key === "Enter" && this.open) this.enter();
    else if (event.key === "Escape") this.close();
    else return;
    event.preventDefault();
    this.draw();
  }

  step(by) {
    if (this.open) this.active = Math.max(0, Math.min(this.data.matches.length - 1, this.active + by));
    else this.search();
  }

  // Enter may come before the matches for what was typed.
  enter() {
    if (this.fresh()) this.pick(this.active);
    else this.waiting = true;
  }

  pick(index) {
    const match = this.data.matches[index];
    this.waiting = false;
    if (!match) return;
    this.close();
    this.input.value = match.name;
    this.send("picked", match.entity);
  }

  close() {
    clearTimeout(this.timer);
    this.open = false;
    this.waiting = false;
    this.input.value = this.data.chosen;
    this.draw();
  }

  option({ name, id, about }, index) {
    const state = { id: `match${index}`, "aria-selected": index === this.active };
    const title = div("cut", make("b", {}, name), span("quiet", id === name ? "" : `  ${id}`));
    return make("div", { role: "option", ...state, onclick: () => this.pick(index) }, title, div("quiet cut", about));
  }

  draw() {
    this.list.hidden = !this.open || this.data.typed === null;
    this.input.setAttribute("aria-expanded", !this.list.hidden);
    this.input.setAttribute("aria-activedescendant", `match${this.active}`);
    const options = this.data.matches.map((match, index) => this.option(match, index));
    this.list.replaceChildren(...(options.length ? options : [div("quiet", "Nothing matches.")]));
    if (!this.list.hidden) options[this.active]?.scrollIntoView({ block: "nearest" });
  }
}

export default mounted(Finder);
