// Runs tsc and reports its diagnostics, except those in the scripts that biome.json excludes with "!".
// The `exclude` option of tsconfig.json cannot do this: tsc still checks an excluded file that is imported.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import biomeConfig from "../biome.json" with { type: "json" };

const excludedPaths = biomeConfig.files.includes
  .filter((pattern) => pattern.startsWith("!"))
  .map((pattern) => pattern.slice(1));

const result = spawnSync("tsc", ["--noEmit", "--pretty", "false"], { encoding: "utf8", maxBuffer: Infinity });
if (result.error || result.stderr || result.signal) {
  throw new Error(`tsc did not complete: ${result.error ?? result.signal ?? result.stderr}`);
}

// A diagnostic starts with "path(line,column)", and its continuation lines are indented.
const diagnostics = result.stdout.split(/\n(?! )/).filter(Boolean);
const errors = [
  ...diagnostics.filter((diagnostic) => !excludedPaths.some((path) => diagnostic.startsWith(`${path}(`))),
  ...excludedPaths
    .filter((path) => !existsSync(path))
    .map((path) => `biome.json excludes ${path}, which does not exist. Update or remove the entry.`),
];
for (const error of errors) console.error(error);
process.exitCode = errors.length ? 1 : 0;
