import { dump } from 'js-yaml';
import { ago, namespaced, type Raw } from './object.ts';

export interface GroupOptions {
  name: string;
  ready?: number;
  registered?: number;
  target?: number;
  min?: number;
  max?: number;
  longUnregistered?: number;
  health?: string;
  scaleUp?: string;
  /** When `health` and `scaleUp` last changed. */
  since?: string;
  error?: { errorCode: string; errorMessage: string };
  candidates?: number;
}

export interface StatusOptions {
  /** The format from before 1.30. */
  asText?: boolean;
  at?: string;
  health?: string;
  initializing?: boolean;
  namespace?: string;
}

const goTime = (time: string) => `${time.replace('T', ' ').replace('Z', '')}.418273645 +0000 UTC`;

function filled({ ready = 1, registered = ready, target = registered, ...group }: GroupOptions) {
  const usual = { min: 0, max: 10, longUnregistered: 0, health: 'Healthy', scaleUp: 'NoActivity', candidates: 0 };
  const all = { ...usual, since: ago('3h'), ready, registered, target, ...group };
  return { ...all, scaleDown: all.candidates > 0 ? 'CandidatesPresent' : 'NoCandidates' };
}

type Group = ReturnType<typeof filled>;

function yamlOf(one: Group, at: string): Raw {
  const times = { lastProbeTime: at, lastTransitionTime: one.since };
  const registered = { total: one.registered, ready: one.ready, notStarted: 0 };
  const nodeCounts = { registered, longUnregistered: one.longUnregistered, unregistered: 0 };
  const sizes = one.name && { cloudProviderTarget: one.target, minSize: one.min, maxSize: one.max };
  return {
    ...(one.name && { name: one.name }),
    health: { status: one.health, nodeCounts, ...sizes, ...times },
    scaleUp: { status: one.scaleUp, ...(one.error && { backoffInfo: one.error }), ...times },
    scaleDown: { status: one.scaleDown, ...(one.candidates && { candidates: one.candidates }), ...times },
  };
}

function textOf(one: Group, at: string): string {
  const times = `
               LastProbeTime:      ${goTime(at)} m=+81234.9
               LastTransitionTime: ${goTime(one.since)} m=+67.4`;
  const sizes = one.name && ` cloudProviderTarget=${one.target} (minSize=${one.min}, maxSize=${one.max})`;
  return `${one.name ? `  Name:        ${one.name}` : 'Cluster-wide:'}
  Health:      ${one.health} (ready=${one.ready} unready=${one.registered - one.ready} (resourceUnready=0) notStarted=0 longNotStarted=0 registered=${one.registered} longUnregistered=${one.longUnregistered}${sizes})${times}
  ScaleUp:     ${one.scaleUp} (ready=${one.ready} cloudProviderTarget=${one.target})${times}
  ScaleDown:   ${one.scaleDown} (candidates=${one.candidates})${times}
`;
}

export function statusText(
  options: GroupOptions[],
  { asText, at = ago('5s'), health = 'Healthy', initializing }: StatusOptions = {},
) {
  const groups = options.map(filled);
  const total = (field: string) => groups.reduce((sum, group) => sum + group[field], 0);
  const whole = filled({
    name: '',
    health,
    ready: total('ready'),
    registered: total('registered'),
    candidates: total('candidates'),
  });
  if (asText) {
    const body = `${textOf(whole, at)}\nNodeGroups:\n${groups.map((one) => textOf(one, at)).join('\n')}`;
    return `Cluster-autoscaler status at ${goTime(at)}:\n${initializing ? 'Initializing' : body}`;
  }
  const body = {
    autoscalerStatus: 'Running',
    clusterWide: yamlOf(whole, at),
    nodeGroups: groups.map((one) => yamlOf(one, at)),
  };
  return dump({ time: goTime(at), ...(initializing ? { autoscalerStatus: 'Initializing' } : body) });
}

/** The cluster autoscaler's status ConfigMap. */
export function statusMap(groups: GroupOptions[], { namespace = 'kube-system', ...options }: StatusOptions = {}) {
  const data = { status: statusText(groups, options) };
  return namespaced('v1', 'ConfigMap', 'cluster-autoscaler-status', { data }, { namespace });
}
