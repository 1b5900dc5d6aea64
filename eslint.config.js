import javascript from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target/", ".venv/", ".node/"] },
  javascript.configs.recommended,
  ...typescript.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
    },
  },
];
