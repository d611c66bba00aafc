// An oxlint plugin. It resolves each import, so that neither a folder's depth nor a dynamic import gets around the table.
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

export default { meta: { name: 'layers' }, rules: { imports } };
