import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, normalize, sep } from 'node:path';
import { loadAll } from 'js-yaml';
import * as v from 'valibot';
import { codeOf } from './errors.ts';
import { decodeText, YAML_SCHEMA } from './text.ts';

const IsPreference = v.object({
  apiVersion: v.pipe(v.string(), v.startsWith('kubectl.config.k8s.io/')),
  kind: v.literal('Preference'),
});

const PluginPolicy = v.object({
  credentialPluginPolicy: v.nullish(v.picklist(['', 'AllowAll', 'DenyAll', 'Allowlist'])),
  // `name` is the older spelling of `command`.
  credentialPluginAllowlist: v.nullish(
    v.array(v.object({ command: v.nullish(v.string()), name: v.nullish(v.string()) })),
  ),
});

/** Why kubectl's preferences forbid a credential plugin, as they can from 1.35. Completes "the plugin is not run:". */
export function whyPluginIsDenied(command: string, env = process.env): string | undefined {
  if (env.KUBERC === 'off' || env.KUBECTL_KUBERC === 'false') return undefined;
  const path = env.KUBERC || join(env.HOME || homedir(), '.kube', 'kuberc');
  let content: string;
  try {
    content = decodeText(readFileSync(path));
  } catch (error) {
    return !env.KUBERC && codeOf(error) === 'ENOENT' ? undefined : `${path} cannot be read (${codeOf(error)})`;
  }
  // A damaged file matters only if it was meant to set a policy.
  if (!content.includes('credentialPlugin')) return undefined;
  const parsed = v.safeParse(PluginPolicy, preferenceIn(content));
  if (!parsed.success) return `${path} is not a valid kuberc, so its credentialPluginPolicy cannot be told`;

  const { credentialPluginPolicy: policy, credentialPluginAllowlist: allowlist } = parsed.output;
  if (policy === 'DenyAll') return `${path} has credentialPluginPolicy: DenyAll`;
  if (policy !== 'Allowlist') {
    return allowlist ? `${path} has a credentialPluginAllowlist without credentialPluginPolicy: Allowlist` : undefined;
  }
  const program = lookPath(command, env);
  const isListed = allowlist?.some((entry) => lookPath(entry.command || entry.name || '', env) === program);
  return isListed ? undefined : `it is not in the credentialPluginAllowlist of ${path}`;
}

function preferenceIn(content: string): unknown {
  try {
    return loadAll(content, null, { schema: YAML_SCHEMA, json: true }).find((one) => v.is(IsPreference, one));
  } catch {
    return undefined;
  }
}

/** As client-go compares commands: a bare name is looked up on PATH, and links are not followed. */
function lookPath(command: string, { PATH = '' }: NodeJS.ProcessEnv): string {
  if (command.includes('/') || command.includes(sep)) return normalize(command);
  const candidates = PATH.split(delimiter).map((folder) => join(folder, command));
  return candidates.find(isProgram) ?? command;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
