import { CORE_SCHEMA, load } from 'js-yaml';
import { type AutoscalerStatus, STATUS } from '../model/autoscaler-status.ts';
import { keep, text } from '../model/shape.ts';
import { formatTime, parseTime } from '../model/time.ts';

/** No API server stores a larger ConfigMap. */
const LONGEST = 1024 * 1024;
const TEXT_HEADER = /^\s*Cluster-autoscaler status at (.*):\s*$/m;
const TIMES = { time: text, clusterWide: { health: { lastProbeTime: text }, scaleDown: { lastProbeTime: text } } };

/**
 * The `status` of a ConfigMap: in either of the autoscaler's formats, or as a snapshot has saved it. Of anything else
 * nothing is kept, since any program may have a key of that name.
 */
export function parseAutoscalerStatus(value: unknown): AutoscalerStatus {
  if (typeof value !== 'string') return keep(value, STATUS, []) ?? {};
  if (value.length > LONGEST) return {};
  const isYaml = /^(autoscalerStatus|clusterWide):/m.test(value);
  return keep(isYaml ? fromYaml(value) : fromText(value), STATUS, []) ?? {};
}

/** Go prints `2026-01-15 12:00:00.418273645 +0100 CET m=+67.4`, and the year 1 for no time at all. */
function fromGoTime(written = ''): string | undefined {
  const [, day, clock, hours, minutes] = /^(\S+) ([\d:]+)\S* ([+-]\d\d)(\d\d)/.exec(written) ?? [];
  const time = parseTime(day ? `${day}T${clock}${hours}:${minutes}` : written);
  return time !== undefined && time > 0 ? formatTime(time) : undefined;
}

function fromYaml(yaml: string): object | undefined {
  let document: unknown;
  try {
    document = load(yaml, { schema: CORE_SCHEMA });
  } catch {
    return undefined;
  }
  const [status, times] = [keep(document, STATUS, []), keep(document, TIMES, [])];
  const { clusterWide } = status ?? {};
  // A time of zero is left out.
  const { health, scaleDown } = times?.clusterWide ?? {};
  const neverProbed = Boolean(health?.lastProbeTime && scaleDown && !scaleDown.lastProbeTime) || undefined;
  return {
    ...status,
    time: fromGoTime(times?.time),
    clusterWide: clusterWide && { ...clusterWide, scaleDown: { ...clusterWide.scaleDown, neverProbed } },
  };
}

/** Before 1.30. */
function fromText(written: string): object | undefined {
  const header = TEXT_HEADER.exec(written);
  if (!header) return undefined;
  const time = fromGoTime(header[1]);
  const [top = '', ...groups] = written.slice(header.index + header[0].length).split(/^ *Name: */m);
  if (!top.includes('Cluster-wide:')) {
    const message = top.trim();
    return { time, autoscalerStatus: 'Initializing', message: message === 'Initializing' ? undefined : message };
  }
  return {
    time,
    autoscalerStatus: 'Running',
    clusterWide: conditionsIn(top),
    nodeGroups: groups.map((block) => ({ name: /^\S*/.exec(block)?.[0], ...conditionsIn(block) })),
  };
}

function conditionsIn(block: string) {
  const conditionOf = (name: string) => {
    const lines = new RegExp(
      String.raw`^ *${name}: *(\w+)(.*)(?:\s+LastProbeTime: *(.*)\s+LastTransitionTime: *(.*))?`,
      'm',
    );
    const [, status, counts = '', probed, changed] = lines.exec(block) ?? [];
    const count = (key: string) => new RegExp(String.raw`\b${key}=(\d+)`).exec(counts)?.[1];
    return { state: { status, lastTransitionTime: fromGoTime(changed) }, count, probed };
  };
  const [health, scaleUp, scaleDown] = [conditionOf('Health'), conditionOf('ScaleUp'), conditionOf('ScaleDown')];
  const { count } = health;
  return {
    health: {
      ...health.state,
      nodeCounts: {
        registered: {
          total: count('registered'),
          ready: count('ready'),
          notStarted: count('notStarted'),
          unready: { total: count('unready') },
        },
        longUnregistered: count('longUnregistered'),
      },
      cloudProviderTarget: count('cloudProviderTarget'),
      minSize: count('minSize'),
      maxSize: count('maxSize'),
    },
    scaleUp: scaleUp.state,
    scaleDown: {
      ...scaleDown.state,
      candidates: scaleDown.count('candidates'),
      neverProbed: scaleDown.probed?.startsWith('0001') || undefined,
    },
  };
}
