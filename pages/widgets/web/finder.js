const PAUSE_MS = 90;

// A search box whose matches come from the server as one types.
class Finder {
  constructor(root, send) {
    Object.assign(this, { send, active: 0, open: false });
    this.list = make("div", { class: "matches", role: "listbox", id: "matches", onmousedown: (event) => event.preventDefault() });
    this.input = make("input", {
      type: "text", role: "combobox", autocomplete: "off", spellcheck: "false", "aria-controls": "matches",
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

  fresh() { return this.data.typed === this.input.value; }

  search() {
    Object.assign(this, { open: true, active: 0, waiting: false });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send("typed", { text: this.input.value }), PAUSE_MS);
  }

  key(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !this.open) this.search();
    else if (step) this.active = Math.max(0, Math.min(this.data.matches.length - 1, this.active + step));
    // Enter may come before the matches for what was typed.
    else if (event.key === "Enter" && this.open) this.fresh() ? this.pick(this.active) : (this.waiting = true);
    else if (event.key === "Escape") this.close();
    else return;
    event.preventDefault();
    this.draw();
  }

  pick(index) {
    const match = this.data.matches[index];
    this.waiting = false;
    if (!match) return;
    this.close();
    this.input.value = match[1];
    this.send("picked", match[0]);
  }

  close() {
    clearTimeout(this.timer);
    Object.assign(this, { open: false, waiting: false });
    this.input.value = this.data.chosen;
    this.draw();
  }

  draw() {
    this.list.hidden = !this.open || this.data.typed === null;
    this.input.setAttribute("aria-expanded", !this.list.hidden);
    this.input.setAttribute("aria-activedescendant", `match${this.active}`);
    const options = this.data.matches.map(([, name, id, about], index) =>
      make("div", { role: "option", id: `match${index}`, "aria-selected": index === this.active, onclick: () => this.pick(index) },
        make("div", { class: "cut" }, make("b", {}, name), make("span", { class: "quiet" }, id === name ? "" : `  ${id}`)),
        make("div", { class: "quiet cut" }, about)));
    this.list.replaceChildren(...(options.length ? options : [make("div", { class: "quiet" }, "Nothing matches.")]));
    if (!this.list.hidden) options[this.active]?.scrollIntoView({ block: "nearest" });
  }
}

export default mounted(Finder);
