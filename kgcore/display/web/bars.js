import { make } from "./shared.js";

// Each row is a list of parts, the base score first. What all rows share cannot order them, so most of it is left out.
function withoutShared(rows, margin) {
  const shared = rows[0].map((_, n) => {
    const least = Math.min(...rows.map((parts) => parts[n].score)) - margin;
    return n === 0 ? least : Math.max(0, least);
  });
  return rows.map((parts) => parts.map((part, n) => ({ colour: part.colour, length: part.score - shared[n] })));
}

function reach(rows, sign) {
  const lengths = rows.map((parts) => parts.reduce((sum, part) => sum + Math.max(0, sign * part.length), 0));
  return Math.max(...lengths);
}

// For each row, the segments of a bar that stacks gains to the right of zero and losses to its left.
export function stackedBars(scores, margin) {
  if (!scores.length) return [];
  const rows = withoutShared(scores, margin);
  const zero = reach(rows, -1);
  const percent = 100 / (zero + reach(rows, 1));
  return rows.map((parts) => {
    const ends = { gain: zero, loss: zero };
    return parts.map(({ colour, length }) => {
      const side = length < 0 ? "loss" : "gain";
      const left = Math.min(ends[side], ends[side] + length);
      ends[side] += length;
      const style = `left:${left * percent}%;width:${Math.abs(length) * percent}%;background-color:${colour}`;
      return make("i", { style, class: side });
    });
  });
}
