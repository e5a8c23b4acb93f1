// From a place in the bundle to the author's own file and line.

import { importTool } from "./workshop.mjs";

/** @type {typeof import("@jridgewell/trace-mapping")} */
const { TraceMap, decodedMappings, originalPositionFor } = await importTool(
  "@jridgewell/trace-mapping/dist/trace-mapping.mjs",
);

/**
 * The function that `src/stack.ts` calls. Its table is a string, which costs nothing until an error.
 * @param {string} sourceMap
 */
export function placesFunction(sourceMap) {
  const map = new TraceMap(sourceMap);
  const files = map.sources.map((file) => shorten(file ?? ""));
  const lines = decodedMappings(map).map((segments) =>
    segments
      .filter(
        ([, file, line], at) => segments[at - 1]?.[1] !== file || segments[at - 1]?.[2] !== line,
      )
      .flatMap(([column, file, line]) => (line === undefined ? [] : `${column},${file},${line}`))
      .join(" "),
  );
  return `function corralPlaces() { return ${JSON.stringify({ files, lines: lines.join(";") })}; }\n`;
}

/**
 * Rewrites the places in the engine's report of an error at load.
 * @param {string} report
 * @param {string} sourceMap
 */
export function withSourcePlaces(report, sourceMap) {
  const map = new TraceMap(sourceMap);
  return report.replace(/[^\s@]*bundle\.js:(\d+):(\d+)/g, (whole, line, column) => {
    const found = originalPositionFor(map, { line: Number(line), column: Math.max(column - 1, 0) });
    return found.source ? `${shorten(found.source)}:${found.line}` : whole;
  });
}

/**
 * Keeps the author's folders out of the component.
 * @param {string} file
 */
const shorten = (file) => file.replace(/^.*\/node_modules\//, "node_modules/");
