// An oxlint plugin. It resolves each import, so that neither a folder's depth nor a dynamic import gets around the table.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';

/** What each folder of src/ may import, besides itself. The entry files directly in src/ may import anything. */
const MAY_IMPORT = {
  model: [],
  dialects: ['model'],
  analysis: ['model'],
  actions: ['model', 'analysis'],
  diagnosis: ['model', 'analysis', 'actions'],
  plan: ['model', 'analysis', 'actions'],
  kube: [],
  clouds: ['model', 'dialects'],
  sources: ['model', 'dialects', 'kube'],
  reconcile: ['model', 'dialects', 'analysis', 'actions', 'diagnosis', 'plan', 'kube', 'clouds', 'sources'],
  ui: ['model'],
  cli: ['model', 'reconcile', 'ui'],
};

/** These layers are functions of their arguments, so they import no package and no Node module either. */
const PURE = new Set(['model', 'dialects', 'analysis', 'actions', 'diagnosis', 'plan']);

function objection(layer, specifier, locate) {
  if (!Object.hasOwn(MAY_IMPORT, layer)) return `src/${layer} is not a layer. Add it to scripts/lint-layers.js.`;
  if (!specifier.startsWith('.')) return PURE.has(layer) && `${layer} is pure, and may not import ${specifier}.`;
  const [folder, name] = locate(specifier);
  const allowed = [layer, ...MAY_IMPORT[layer]];
  if (allowed.includes(folder) || (folder === '..' && name === 'package.json')) return false;
  return `${layer} may import only from ${allowed.join(', ')}, not ${specifier}.`;
}

const imports = {
  create(context) {
    const src = resolve(context.cwd, 'src');
    const [layer, ...rest] = relative(src, context.filename).split(sep);
    if (layer === '..' || rest.length === 0) return {};
    const locate = (specifier) => relative(src, resolve(dirname(context.filename), specifier)).split(sep);
    const check = ({ source }) => {
      const message = typeof source?.value === 'string' && objection(layer, source.value, locate);
      if (message) context.report({ node: source, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
      TSImportType: check,
    };
  },
};

/** A relative import that is more than a type, whether static or dynamic. */
const IMPORT = /^(?:(?:import|export)(?! type\b)[^;']*?from|import) '(\.[^']+)'|\bimport\('(\.[^']+)'\)/gm;

function importsOf(file) {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  return [...text.matchAll(IMPORT)].map(([, fixed, dynamic]) => resolve(dirname(file), fixed ?? dynamic));
}

/** The shortest chain of imports from one file to another, both included. */
function chain(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, steps] of chains) {
    if (file === to) return steps;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...steps, next]);
  }
  return undefined;
}

/** import/no-cycle sees static imports only. Any other cycle has a dynamic import, and is reported there. */
const dynamicCycles = {
  create: (context) => ({
    ImportExpression({ source }) {
      if (!source.value?.startsWith('.')) return;
      const cycle = chain(resolve(dirname(context.filename), source.value), context.filename);
      const files = cycle?.map((file) => relative(context.cwd, file));
      if (files) context.report({ node: source, message: `This import closes a cycle: ${files.join(', ')}.` });
    },
  }),
};

export default { meta: { name: 'layers' }, rules: { imports, 'dynamic-cycles': dynamicCycles } };
