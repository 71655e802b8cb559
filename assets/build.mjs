// Fills static/vendor/, so that users need no Node: the pinned libraries, and bundles of our own files.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
const STATIC = "../static";
const OUT = `${STATIC}/vendor`;
const OWN = ["css/page.css", "css/studio.css", "js/studio.js"];
const SHARED = { bundle: true, minify: true, format: "esm", target: "es2022", legalComments: "none", metafile: true };
const FONTS = ["inter", "jetbrains-mono"];
const read = (path) => fs.readFileSync(path, "utf8");

async function bundleLibraries() {
  const { metafile } = await build({
    entryPoints: ["chart.js", "codemirror.js", "dagre.js"],
    outdir: OUT,
    ...SHARED,
  });
  return Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? [],
  );
}

/** Returns a digest of each source, by which the server knows whether the bundle is up to date. */
async function bundleOwn(entry) {
  const { metafile } = await build({
    entryPoints: [`${STATIC}/${entry}`],
    outdir: OUT,
    // Other pages share these, and a browser keeps one copy.
    external: [`${OUT}/*`, `${STATIC}/chevron.svg`],
    ...SHARED,
  });
  const digest = (path) => createHash("sha256").update(fs.readFileSync(path)).digest("hex").slice(0, 16);
  const sources = Object.keys(metafile.inputs).filter((path) => path.startsWith(STATIC)).sort();
  return Object.fromEntries(sources.map((path) => [posix.relative(STATIC, path), digest(path)]));
}

function buildSprite() {
  const symbols = read("icons.txt").trim().split("\n").map((name) => {
    const [, shapes] = read(`node_modules/lucide-static/icons/${name}.svg`).match(/<svg[^>]*>(.*)<\/svg>/s);
    return `<symbol id="${name}" viewBox="0 0 24 24">${shapes.replace(/\n\s*/g, "")}</symbol>\n`;
  });
  fs.writeFileSync(`${OUT}/icons.svg`, `<svg xmlns="http://www.w3.org/2000/svg">\n${symbols.join("")}</svg>\n`);
  return "lucide-static";
}

function copyFont(font) {
  const name = `@fontsource-variable/${font}`;
  fs.copyFileSync(`node_modules/${name}/files/${font}-latin-wght-normal.woff2`, `${OUT}/${font}.woff2`);
  return name;
}

function licence(name) {
  const folder = `node_modules/${name}`;
  const file = fs.readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  const { version } = JSON.parse(read(`${folder}/package.json`));
  return `==== ${name} ${version} ====\n\n${read(`${folder}/${file}`).trim()}\n`;
}

fs.mkdirSync(OUT, { recursive: true });
// dagre ships with graphlib already inside it.
const packages = [...(await bundleLibraries()), "@dagrejs/graphlib", buildSprite(), ...FONTS.map(copyFont)];
fs.writeFileSync(`${OUT}/LICENSES.txt`, [...new Set(packages)].sort().map(licence).join("\n"));

const sources = {};
for (const entry of OWN) sources[entry] = await bundleOwn(entry);
fs.writeFileSync(`${OUT}/sources.json`, `${JSON.stringify(sources, null, 1)}\n`);

// WhiteNoise serves these to the browsers that take them.
for (const name of fs.readdirSync(OUT).filter((name) => /\.(js|css|svg)$/.test(name))) {
  fs.writeFileSync(`${OUT}/${name}.gz`, gzipSync(fs.readFileSync(`${OUT}/${name}`), { level: 9 }));
}
