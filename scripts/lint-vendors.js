// An oxlint plugin. Code that asks which vendor it is looking at belongs in that vendor's dialect, or in a table.
import { relative, sep } from 'node:path';

/** The Machine APIs and their own kinds, distributions, clouds, and operators that hold a drain. */
const VENDOR = new RegExp(
  `(?<![a-z])(?:${[
    'cluster\\\\?\\.x-k8s|cluster api|capi|kubeadm\\w*|karpenter|node ?claims?|kubermatic|gardener|sapcloud|open ?shift|hyper ?shift',
    'rancher|cattle|rke2?|k3s|k0s|talos\\w*|tanzu|eks|aks|gke|fargate',
    'aws|amazonaws|azure|gcp|gce|hetzner|hcloud|open ?stack|v ?sphere|metal3',
    'longhorn|rook|strimzi|kube ?virt|cnpg|cloud ?native ?pg',
  ].join('|')})(?![a-z])`,
  'i',
);

/** The dialects, and the tables of vendors. */
const HOMES = [
  'src/dialects/',
  'src/clouds/',
  'src/model/vendors.ts',
  'src/model/drainer-objects.ts',
  'src/analysis/budget-operators.ts',
  'src/analysis/drainers/',
  'src/sources/snapshot/redact/vocabulary.ts',
  'src/sources/snapshot/redact/message-words.ts',
];

/** The manual, like a comment, may say whose behavior it describes: a check's explanation, and a command's help. */
function isInManual(node, path) {
  const names = path.startsWith('src/cli/') ? ['description', 'examples', 'summary'] : ['explanation'];
  return Boolean(node) && (names.includes(node.key?.name) || isInManual(node.parent, path));
}

const names = {
  create(context) {
    const path = relative(context.cwd, context.filename).replaceAll(sep, '/');
    if (!path.startsWith('src/') || HOMES.some((home) => path.startsWith(home))) return {};
    const check = (node, text) => {
      // Words also end at a capital, and at an escape such as `\b`.
      const [vendor] = VENDOR.exec(text.replace(/\\[a-z]|(?<=[a-z\d])(?=[A-Z])/g, ' ')) ?? [];
      if (!vendor || isInManual(node, path)) return;
      context.report({ node, message: `"${vendor}" belongs in its dialect, or in src/model/vendors.ts.` });
    };
    return {
      Program: (node) => check(node, path),
      Identifier: (node) => check(node, node.name),
      Literal: (node) => check(node, node.raw),
      TemplateElement: (node) => check(node, node.value.raw),
      JSXText: (node) => check(node, node.value),
    };
  },
};

export default { meta: { name: 'vendors' }, rules: { names } };
