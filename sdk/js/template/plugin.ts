import { Plugin } from "corral-sdk";
import { z } from "zod";

const plugin = new Plugin({
  name: "PLUGIN-NAME",
  version: "0.1.0",
  summary: "Counts the words in a text.",
});
export default plugin;

plugin.tool(
  "count_words",
  {
    description: "Count the words in a text.",
    readOnly: true,
    input: {
      text: z.string().describe("The text."),
      shortest: z.int().min(1).default(1).describe("Leave out words shorter than this."),
    },
    output: { words: z.int() },
  },
  ({ text, shortest }) => ({
    words: text.split(/\s+/).filter((word) => [...word].length >= shortest).length,
  }),
);
