/** The source map, cut down to lines. */
export interface Places {
  files: string[];
  /** For each line of the bundle, ended by `;`: its `column,file,line` spans, from 0. */
  lines: string;
}

/** The build appends this to the bundle. */
declare function corralPlaces(): Places;

const MAX_CAUSES = 8;

/** An error and its causes, with stacks. */
export function describeThrown(thrown: unknown): string {
  const parts: string[] = [];
  for (let error = thrown; parts.length < MAX_CAUSES; error = error.cause) {
    if (!(error instanceof Error)) {
      parts.push(String(error));
      break;
    }
    parts.push([String(error), ...sourceFrames(error.stack ?? "", corralPlaces())].join("\n"));
    if (error.cause === undefined) break;
  }
  return parts.join("\ncaused by ");
}

/** The frames of the engine's stack at their places in the source, less the SDK's own. */
export function sourceFrames(stack: string, { files, lines }: Places): string[] {
  const rows = lines.split(";");
  return [...stack.matchAll(/^(.*)@.*bundle\.js:(\d+):(\d+)$/gm)].flatMap(
    ([, name, row, column]) => {
      const spans = (rows[Number(row) - 1] ?? "").split(" ").map((it) => it.split(",").map(Number));
      const [, index, line] =
        spans.findLast(([start = 0]) => start < Number(column)) ?? spans[0] ?? [];
      const file = files[index ?? -1];
      if (file === undefined || line === undefined || file.startsWith(".corral/")) return [];
      return name ? `    at ${name} (${file}:${line + 1})` : `    at ${file}:${line + 1}`;
    },
  );
}
