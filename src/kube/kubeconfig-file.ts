import { resolve, sep } from 'node:path';
import { load, YAMLException } from 'js-yaml';
import * as v from 'valibot';
import { ConfigError } from './errors.ts';
import { NOT_TEXT, pasteDamage, SAVE_AS_UTF8, YAML_SCHEMA } from './text.ts';

const text = v.nullish(v.pipe(v.union([v.string(), v.number()]), v.transform(String)));
const texts = v.nullish(v.array(v.unwrap(text)));
// kubectl reads YAML 1.1, where `yes` and `on` are booleans.
const YAML_1_1_TRUE = /^(y|yes|on)$/i;
const flag = v.nullish(
  v.union([
    v.boolean(),
    v.pipe(
      v.string(),
      v.regex(/^(y|yes|on|n|no|off)$/i),
      v.transform((word) => YAML_1_1_TRUE.test(word)),
    ),
  ]),
);

const ClusterEntry = v.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: v.nullish(v.array(v.object({ name: text, extension: v.optional(v.unknown()) }))),
});

const ExecEntry = v.object({
  apiVersion: text,
  command: v.string(),
  args: texts,
  env: v.nullish(v.array(v.object({ name: v.string(), value: text }))),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: flag,
});

const UserEntry = v.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  exec: v.nullish(ExecEntry),
  'auth-provider': v.nullish(v.object({ name: v.string(), config: v.nullish(v.record(v.string(), text)) })),
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': v.nullish(v.record(v.string(), v.array(v.string()))),
});

const ContextEntry = v.object({ cluster: text, user: text, namespace: text });

const name = v.unwrap(text);
const KubeconfigDocument = v.object({
  kind: v.nullish(v.literal('Config')),
  'current-context': text,
  clusters: v.nullish(v.array(v.object({ name, cluster: v.nullish(ClusterEntry, {}) })), []),
  users: v.nullish(v.array(v.object({ name, user: v.nullish(UserEntry, {}) })), []),
  contexts: v.nullish(v.array(v.object({ name, context: v.nullish(ContextEntry, {}) })), []),
});

export type ClusterEntry = v.InferOutput<typeof ClusterEntry>;
export type UserEntry = v.InferOutput<typeof UserEntry>;
export type ExecEntry = v.InferOutput<typeof ExecEntry>;
export type Kubeconfig = v.InferOutput<typeof KubeconfigDocument>;

/** `origin` names the file or Secret in errors, which give a position but never the text there. */
export function parseKubeconfig(content: string, origin: string): Kubeconfig {
  const parsed = v.safeParse(KubeconfigDocument, parseYaml(content, origin) ?? {});
  if (!parsed.success) {
    if (/^[\w+/=\s]{64,}$/.test(content)) {
      throw new ConfigError(`${origin} is not a kubeconfig: it is base64.`, 'Decode it first, with base64 -d.');
    }
    const path = v.getDotPath(parsed.issues[0]);
    throw new ConfigError(`${origin} is not a kubeconfig${path ? `: ${path} is missing or not valid` : ''}.`);
  }
  for (const section of ['clusters', 'users', 'contexts'] as const) {
    const names = parsed.output[section].map((entry) => entry.name);
    const repeated = names.find((entry, index) => names.indexOf(entry) !== index);
    if (repeated !== undefined) throw new ConfigError(`${origin} has two ${section} named "${repeated}".`);
  }
  return parsed.output;
}

function parseYaml(content: string, origin: string): unknown {
  if (content.includes('\0')) throw new ConfigError(`${origin} ${NOT_TEXT}.`, SAVE_AS_UTF8);
  try {
    // `json` lets the last of two equal keys win, as in kubectl.
    return load(content, { schema: YAML_SCHEMA, json: true });
  } catch (error) {
    const damage = pasteDamage(content);
    if (damage) throw new ConfigError(`${origin} is not valid YAML at line ${damage.line}: ${damage.problem}.`);
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
    throw new ConfigError(`${origin} is not valid YAML${line}.`);
  }
}

/** Paths in a kubeconfig are relative to that file. A bare command name is looked up on PATH. */
export function resolvePaths(config: Kubeconfig, folder: string): Kubeconfig {
  const absolute = (path: string | null | undefined) => path && resolve(folder, path);
  const command = (path: string) => (path.includes('/') || path.includes(sep) ? resolve(folder, path) : path);
  return {
    ...config,
    clusters: config.clusters.map(({ name, cluster }) => ({
      name,
      cluster: { ...cluster, 'certificate-authority': absolute(cluster['certificate-authority']) },
    })),
    users: config.users.map(({ name, user }) => ({
      name,
      user: {
        ...user,
        tokenFile: absolute(user.tokenFile),
        'client-certificate': absolute(user['client-certificate']),
        'client-key': absolute(user['client-key']),
        exec: user.exec && { ...user.exec, command: command(user.exec.command) },
      },
    })),
  };
}
