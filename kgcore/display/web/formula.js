import { fixed, make, span } from "./shared.js";

const rounded = (number, digits) => Number(number.toFixed(digits));

// One candidate's sum in numbers. Each step is worked from the digits shown, so that a class can check it by hand.
export function workedSum({ symbol, term, scale }, { base, weight, value }) {
  const factors = [{ name: symbol, number: weight, digits: 2 }];
  if (scale !== 1) factors.push({ name: "temperature", number: scale, digits: 2 });
  factors.push({ name: term, number: value / scale, digits: 3 });
  const product = factors.reduce((result, { number, digits }) => result * rounded(number, digits), 1);
  const total = rounded(base, 2) + rounded(product, 2);
  const names = factors.map((factor) => factor.name).join(" × ");
  const numbers = factors.map(({ number, digits }) => fixed(number, digits)).join(" × ");
  return [
    span("", `answer's score = base + ${names} `),
    span("numbers", `= ${fixed(base, 2)} + ${numbers} = `, make("b", {}, fixed(total, 2))),
  ];
}
