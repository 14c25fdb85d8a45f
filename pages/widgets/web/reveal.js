import { mounted } from "../../../kgcore/display/web/shared.js";

// Scrolls the panel that holds it into view, once for each new thing that the panel shows.
class Reveal {
  update({ panel, showing }) {
    if (showing === this.showing) return;
    this.showing = showing;
    const node = document.querySelector(`.st-key-${panel}`);
    // Charts and drawings take their height after they mount, so it follows the panel until the visitor acts.
    const observer = new ResizeObserver(() => node.scrollIntoView({ block: "nearest" }));
    const stop = () => observer.disconnect();
    observer.observe(node);
    for (const event of ["wheel", "pointerdown", "keydown"]) addEventListener(event, stop, { once: true });
    setTimeout(stop, 1500);
  }
}

export default mounted(Reveal);
