import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { ConfigError, describeError } from './errors.ts';
import {
  type ClusterEntry,
  type Kubeconfig,
  parseKubeconfig,
  resolvePaths,
  type UserEntry,
} from './kubeconfig-file.ts';
import { decodeText } from './text.ts';

/** One context, resolved. */
export interface Target {
  readonly context: string;
  readonly namespace: string;
  readonly server: string;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** The kubeconfig files that it was read from, if any. */
  readonly files?: readonly string[];
}

export interface TargetChoice {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/**
 * Picks the cluster that kubectl would. The client library does not: it lets the last of several files win, so a
 * repair could hit another cluster than the one the operator has just looked at.
 */
export function loadTarget(choice: TargetChoice, env = process.env, serviceAccount = SERVICE_ACCOUNT_FOLDER): Target {
  const { paths, configs, noContexts } = findKubeconfigs(choice.kubeconfig, env);
  if (!noContexts) return { ...resolveContext(configs, choice.context), files: paths };
  const inCluster = !choice.kubeconfig && !choice.context && inClusterTarget(env, serviceAccount);
  if (inCluster) return inCluster;
  throw noContexts;
}

/** Each once. Without `wanted`, all that there are, sorted as kubectl lists them. */
export function loadContextNames(kubeconfig: string | undefined, wanted?: readonly string[]): string[] {
  const { configs, noContexts } = findKubeconfigs(kubeconfig, process.env);
  if (noContexts) throw noContexts;
  const names = contextNamesIn(configs);
  const unknown = wanted?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw noSuchContext(configs, unknown);
  return wanted ? [...new Set(wanted)] : names.sort();
}

function findKubeconfigs(given: string | undefined, env: NodeJS.ProcessEnv) {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const searched = listed.length > 0 ? listed : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const paths = given ? [given] : searched.filter((path) => existsSync(path));
  const configs = paths.map(readKubeconfig);
  if (configs.some((config) => config.contexts.length > 0)) return { paths, configs };
  const noContexts = new ConfigError(
    paths.length > 0
      ? `There is no context in ${paths.join(', ')}.`
      : `There is no kubeconfig at ${searched.join(', ')}.`,
    'Set KUBECONFIG or pass --kubeconfig. To read a snapshot instead, pass --from PATH.',
  );
  return { paths, configs, noContexts };
}

function contextNamesIn(configs: readonly Kubeconfig[]): string[] {
  return [...new Set(configs.flatMap(({ contexts }) => contexts.map(({ name }) => name)))];
}

function noSuchContext(configs: readonly Kubeconfig[], name: string | null | undefined): ConfigError {
  return new ConfigError(
    typeof name === 'string' ? `The kubeconfig has no context "${name}".` : 'The kubeconfig has no current context.',
    `Its contexts: ${contextNamesIn(configs).slice(0, 20).join(', ')}.`,
  );
}

/** Safety rule 9: whoever can write a Secret must not get to run a command or read a file on this computer. */
export function untrustedTarget(content: string, origin: string): Target {
  const config = parseKubeconfig(content, origin);
  const onlyContext = config.contexts.length === 1 ? config.contexts[0]?.name : undefined;
  const target = resolveContext([config], config['current-context'] || onlyContext);
  const localFields = [
    ...(['exec', 'auth-provider', 'tokenFile', 'client-certificate', 'client-key'] as const).filter(
      (field) => target.user[field],
    ),
    ...(target.cluster['certificate-authority'] ? ['certificate-authority'] : []),
  ];
  if (localFields.length > 0) {
    throw new ConfigError(
      `${origin} uses ${localFields.join(' and ')}, but a kubeconfig from a Secret may hold inline credentials only.`,
      'Pass --workload-kubeconfig with a file that you trust.',
    );
  }
  return target;
}

/** By path. Otherwise a file of hundreds of contexts would be parsed for each of them. */
const parsed = new Map<string, { readonly content: string; readonly config: Kubeconfig }>();

function readKubeconfig(path: string): Kubeconfig {
  let content: string;
  try {
    content = decodeText(readFileSync(path));
  } catch (error) {
    throw new ConfigError(`Cannot read the kubeconfig ${path}: ${describeError(error)}.`);
  }
  const last = parsed.get(resolve(path));
  const config =
    last?.content === content ? last.config : resolvePaths(parseKubeconfig(content, path), dirname(resolve(path)));
  parsed.set(resolve(path), { content, config });
  return config;
}

/** The first file that sets a value wins, and an entry is never merged with a later one of its name. */
function resolveContext(configs: readonly Kubeconfig[], wanted: string | undefined): Target {
  const contexts = configs.flatMap((config) => config.contexts);
  const name = wanted || configs.find((config) => config['current-context'])?.['current-context'];
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!name || !context) throw noSuchContext(configs, name);
  const cluster = configs.flatMap((config) => config.clusters).find((entry) => entry.name === context.cluster)?.cluster;
  if (!cluster?.server) throw new ConfigError(`Context "${name}" names no cluster that has a server.`);
  const user = configs.flatMap((config) => config.users).find((entry) => entry.name === context.user)?.user ?? {};
  return { context: name, namespace: context.namespace || 'default', server: serverUrl(cluster, name), cluster, user };
}

/** Without a user name or password, since the address is printed. */
function serverUrl(cluster: ClusterEntry, context: string): string {
  const address = cluster.server?.trim() ?? '';
  const withScheme = address.includes('://') ? address : `https://${address}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new ConfigError(`The server of context "${context}" is not an http or https address.`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function inClusterTarget(env: NodeJS.ProcessEnv, folder: string): Target | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, namespaceFile] = [join(folder, 'token'), join(folder, 'namespace')];
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    context: 'in-cluster',
    namespace: existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : 'default',
    server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
    cluster: { 'certificate-authority': join(folder, 'ca.crt') },
    user: { tokenFile },
  };
}
