// Bundles the pinned browser libraries into static/vendor/, so that users need no Node.
import fs from "node:fs";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
const OUT = "../static/vendor";
const FONTS = ["inter", "jetbrains-mono"];
const read = (path) => fs.readFileSync(path, "utf8");

async function bundleScripts() {
  const { metafile } = await build({
    entryPoints: ["chart.js", "codemirror.js", "dagre.js", "virtual.js"],
    outdir: OUT,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    legalComments: "none",
    metafile: true,
  });
  return Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? [],
  );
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
const packages = [...(await bundleScripts()), "@dagrejs/graphlib", buildSprite(), ...FONTS.map(copyFont)];
fs.writeFileSync(`${OUT}/LICENSES.txt`, [...new Set(packages)].sort().map(licence).join("\n"));
