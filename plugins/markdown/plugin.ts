import { readFileSync } from "node:fs";
import { NotFoundError, Plugin } from "corral-sdk";
import { z } from "zod";
import { Document } from "./document.ts";

const plugin = new Plugin({
  name: "markdown",
  version: "0.1.0",
  summary: "Finds the way around a long Markdown file: its outline, one section, or its links.",
  permissions: [{ kind: "read", reason: "To read the Markdown files that it is asked about." }],
});
export default plugin;

const path = z.string().describe("The absolute path of a Markdown file.");
const open = (path: string) => new Document(readFileSync(path, "utf8"));

plugin.tool(
  "outline",
  {
    description: "List a Markdown file's headings, with the lines of each section. Start here.",
    readOnly: true,
    openWorld: false,
    needs: ["read"],
    input: { path, depth: z.int().min(1).max(6).default(6).describe("The deepest level to list.") },
    output: {
      sections: z.array(
        z.object({
          level: z.int(),
          title: z.string(),
          anchor: z.string(),
          line: z.int(),
          endLine: z.int(),
        }),
      ),
    },
  },
  ({ path, depth }) => ({
    sections: open(path)
      .sections()
      .filter(({ level }) => level <= depth),
  }),
);

plugin.tool(
  "read_section",
  {
    description: "Read one section of a Markdown file, with its subsections.",
    readOnly: true,
    openWorld: false,
    needs: ["read"],
    input: { path, heading: z.string().describe("The section's anchor, or its title.") },
  },
  ({ path, heading }) => {
    const document = open(path);
    const sections = document.sections();
    const section =
      sections.find(({ anchor }) => anchor === heading.replace(/^#/, "")) ??
      sections.find(({ title }) => title.toLowerCase() === heading.toLowerCase());
    if (section) return document.textOf(section);
    throw new NotFoundError(`${path} has no heading "${heading}"; use an anchor from its outline`);
  },
);

plugin.tool(
  "list_links",
  {
    description: "List the links and images of a Markdown file, with references resolved.",
    readOnly: true,
    openWorld: false,
    needs: ["read"],
    input: { path, images: z.boolean().default(true).describe("Whether to list images too.") },
    output: {
      links: z.array(
        z.object({
          text: z.string(),
          url: z.string(),
          isImage: z.boolean(),
          line: z.int().describe("Where its paragraph, heading or table row starts."),
        }),
      ),
    },
  },
  ({ path, images }) => ({
    links: open(path)
      .links()
      .filter(({ isImage }) => images || !isImage),
  }),
);
