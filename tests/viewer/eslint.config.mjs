import { require } from "./packages.mjs";

export default [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      // tsc checks this, and knows the browser's names.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"].map((property) => ({
          property,
          message: "The program's names must stay text.",
        })),
      ],
    },
  },
];
