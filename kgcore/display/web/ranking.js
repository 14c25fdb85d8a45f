// The engine's sum and rank, for the candidates that it sent.

export function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Float32Array(bytes.buffer);
}

// score = base + Σ weight × signal, rounded to fp32 at each step as the engine rounds it.
export function weightedSum(base, signalScores, weights) {
  const scores = base.slice();
  for (const { key, values } of signalScores) {
    const weight = Math.fround(weights[key] ?? 0);
    if (weight) for (let i = 0; i < scores.length; i++) scores[i] += Math.fround(weight * values[i]);
  }
  return scores;
}

// The indices of the highest scores. Equal scores keep their order, as in the engine.
export function topK(scores, k) {
  const best = [];
  for (let i = 0; i < scores.length; i++) {
    if (best.length === k && scores[i] <= scores[best.at(-1)]) continue;
    let place = best.length;
    while (place && scores[i] > scores[best[place - 1]]) place--;
    best.splice(place, 0, i);
    if (best.length > k) best.pop();
  }
  return best;
}

// Ties take the mean rank.
export function rankOf(scores, i) {
  let higher = 0;
  let tied = -1;
  for (const score of scores) {
    if (score > scores[i]) higher++;
    else if (score === scores[i]) tied++;
  }
  return 1 + higher + tied / 2;
}
