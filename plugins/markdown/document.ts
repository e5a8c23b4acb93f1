// The headings and links of a Markdown text. Lines count from 1.

import MarkdownIt, { type Token } from "markdown-it";

export interface Section {
  level: number;
  title: string;
  /** What follows `#` in a link to it. */
  anchor: string;
  line: number;
  /** The last line, subsections included. */
  endLine: number;
}

export interface Link {
  text: string;
  url: string;
  isImage: boolean;
  /** Where its paragraph, heading or table row starts. */
  line: number;
}

const parser = new MarkdownIt({ html: true });
const FRONT_MATTER = /^---\n(?!\n).*?\n---(?=\n|$)/s;

export class Document {
  readonly #lines: string[];
  readonly #tokens: Token[];

  constructor(source: string) {
    const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
    this.#lines = text.replace(/\n$/, "").split("\n");
    // Front matter would read as a heading. Blank lines in its place keep the numbering.
    const body = text.replace(FRONT_MATTER, (matter) => matter.replace(/[^\n]/g, ""));
    this.#tokens = parser.parse(body, {});
  }

  sections(): Section[] {
    const sections: Section[] = [];
    const open: Section[] = [];
    const anchors = new Set<string>();
    for (const [index, { type, tag, map }] of this.#tokens.entries()) {
      if (type !== "heading_open" || !map) continue;
      const level = Number(tag.slice(1));
      for (let last = open.at(-1); last && last.level >= level; last = open.at(-1)) {
        last.endLine = map[0];
        open.pop();
      }
      const title = plainText(this.#tokens[index + 1]?.children ?? []);
      const anchor = claimAnchor(title, anchors);
      const section = { level, title, anchor, line: map[0] + 1, endLine: this.#lines.length };
      sections.push(section);
      open.push(section);
    }
    return sections;
  }

  textOf({ line, endLine }: Section): string {
    return this.#lines
      .slice(line - 1, endLine)
      .join("\n")
      .trimEnd();
  }

  links(): Link[] {
    const links: Link[] = [];
    let line = 1;
    for (const { map, children } of this.#tokens) {
      if (map) line = map[0] + 1;
      let opened = 0;
      for (const [index, token] of (children ?? []).entries()) {
        if (token.type === "link_open") opened = index;
        if (token.type === "image") {
          links.push({
            text: plainText([token]),
            url: token.attrGet("src") ?? "",
            isImage: true,
            line,
          });
        }
        if (token.type === "link_close") {
          const inside = children?.slice(opened, index) ?? [];
          const url = inside[0]?.attrGet("href") ?? "";
          links.push({ text: plainText(inside), url, isImage: false, line });
        }
      }
    }
    return links;
  }
}

function plainText(tokens: Token[]): string {
  const pieces = tokens.map(({ type, content, children }) => {
    if (type === "image") return plainText(children ?? []);
    if (type.endsWith("break")) return " ";
    return type === "html_inline" ? "" : content;
  });
  return pieces.join("");
}

/** In GitHub's style: lower case, no punctuation, and a number after a repeat. */
function claimAnchor(title: string, taken: Set<string>): string {
  const stem = [...title.toLowerCase()]
    .filter((character) => !parser.utils.isPunctChar(character) || "-_".includes(character))
    .join("")
    .replaceAll(" ", "-");
  let anchor = stem;
  for (let repeat = 1; taken.has(anchor); repeat++) anchor = `${stem}-${repeat}`;
  taken.add(anchor);
  return anchor;
}
