/* global hash */

export const description = "The hash of a text's UTF-8 bytes, in hexadecimal.";

export const schema = {
  type: "object",
  properties: {
    text: { type: "string" },
    algorithm: {
      type: "string",
      enum: ["md5", "sha1", "sha256", "sha384", "sha512"],
      default: "sha256",
    },
  },
  required: ["text"],
};

export function run({ text, algorithm }) {
  return hash(algorithm, text);
}
