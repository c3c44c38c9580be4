import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];
const newerThanNode18 = ["toSorted", "toReversed", "toSpliced", "with", "groupBy", "fromAsync", "withResolvers"];

const banned = (properties, message) => properties.map((property) => ({ property, message }));
const everywhere = banned(markup, "Names stay text.");

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc checks names.
      "no-shadow": "error",
      "prefer-const": "error",
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-len": ["error", 120],
      "no-restricted-properties": ["error", ...everywhere],
    },
  },
  {
    files: ["tests/**"],
    rules: {
      "no-restricted-properties": ["error", ...everywhere, ...banned(newerThanNode18, "Debian 12's Node lacks it.")],
    },
  },
];
