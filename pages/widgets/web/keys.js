import { div, make, mounted, span } from "../../../kgcore/display/web/shared.js";

const STEPS = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };
const DECISIONS = { a: "accepted", x: "rejected" };
const LEGEND = { "J K": "move", A: "accept", X: "reject", U: "undo", N: "note", I: "inspect" };
const READ_ONLY = ["J K", "I"];

const rowOf = (key) => document.querySelector(`.st-key-fact-${key}`);

// Reviewing by keyboard. The rows are the page's own, and the cursor moves among them with no call to the server.
class Keys {
  constructor(root, send) {
    this.root = root;
    this.send = send;
    this.unsaved = [];
    this.earlier = [];
    this.stamp = 0;
    this.outline = document.head.appendChild(make("style"));
    this.listening = new AbortController();
    const options = { signal: this.listening.signal, capture: true };
    document.addEventListener("keydown", (event) => this.present() && this.press(event), options);
    document.addEventListener("focusin", (event) => this.present() && this.point(event.target), options);
    document.addEventListener("pointerdown", (event) => this.present() && this.point(event.target), options);
  }

  // Its listeners are the document's, and must not outlive its page.
  present() {
    if (this.root.isConnected) return true;
    this.listening.abort();
    this.outline.remove();
    return false;
  }

  update({ rows, locked, saved }) {
    const before = (this.rows ?? []).filter((row) => row.shown).map((row) => row.key);
    Object.assign(this, { rows, locked });
    this.unsaved = this.unsaved.filter((each) => each.stamp > saved);
    if (saved >= this.stamp && !this.current()?.shown) {
      // Its row has left the list. The nearest that remains takes the cursor, or else the page's first.
      const shown = rows.filter((row) => row.shown).map((row) => row.key);
      const index = before.indexOf(this.at);
      const nearest = [...before.slice(index), ...before.slice(0, index).reverse()];
      this.at = (!this.current() && nearest.find((key) => shown.includes(key))) || shown[0];
    }
    const keys = Object.entries(LEGEND).filter(([key]) => !locked || READ_ONLY.includes(key));
    this.root.replaceChildren(div("quiet", ...keys.map(([key, action]) => span("key", make("kbd", {}, key), action))));
    this.mark();
    if (this.following && saved >= this.stamp) this.reveal();
  }

  current() {
    return this.rows.find((row) => row.key === this.at);
  }

  mark() {
    const colour = getComputedStyle(this.root).getPropertyValue("--st-primary-color");
    this.outline.textContent = `.st-key-fact-${this.at} { outline: 2px solid ${colour}; scroll-margin: 5rem 0; }`;
  }

  // A page's rows arrive after its keys do.
  reveal(frames = 120) {
    this.following = false;
    const node = rowOf(this.at);
    if (node) node.scrollIntoView({ block: "nearest" });
    else if (frames) requestAnimationFrame(() => this.reveal(frames - 1));
  }

  point(target) {
    this.at = this.rows.find((row) => rowOf(row.key)?.contains(target))?.key ?? this.at;
    this.mark();
  }

  press(event) {
    const [target] = event.composedPath();
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input:not([type=checkbox]), textarea, [role=option], [role=grid] *")) {
      if (rowOf(this.at)?.contains(target) && ["enter", "escape"].includes(key)) setTimeout(() => target.blur());
    } else if (this.act(key, event.repeat)) {
      // The filter keeps the focus after a click, and would take the arrow keys for its own.
      event.stopPropagation();
      event.preventDefault();
    }
  }

  act(key, held) {
    const node = rowOf(this.at);
    if (key in STEPS) this.move(STEPS[key]);
    else if (key === "i") node?.querySelector("[class*=st-key-inspect-] button")?.click();
    else if (this.locked || held) return false;
    else if (key === "n") node?.querySelector("input")?.focus();
    else if (key === "u") this.undo();
    else if (key in DECISIONS && node) this.decide(DECISIONS[key]);
    else return false;
    return true;
  }

  step(by) {
    const row = this.rows[this.rows.indexOf(this.current()) + by];
    if (this.current() && row) this.at = row.key;
    this.mark();
    this.reveal();
  }

  move(by) {
    this.step(by);
    if (this.current()?.shown === false) this.report(this.current());
  }

  decide(decision) {
    const row = this.current();
    if (!row) return;
    this.earlier.push({ ...row });
    row.decision = decision;
    this.step(1);
    this.report(this.current(), row);
  }

  undo() {
    const row = this.earlier.pop();
    if (!row) return;
    this.at = row.key;
    this.mark();
    this.report(row, row);
  }

  report(at, decided) {
    this.stamp = Math.max(this.stamp + 1, Date.now());
    this.following = true;
    if (decided) this.unsaved.push({ fact: decided.fact, decision: decided.decision, stamp: this.stamp });
    this.send("pressed", { decisions: this.unsaved, at: at.fact, stamp: this.stamp });
  }
}

export default mounted(Keys);
