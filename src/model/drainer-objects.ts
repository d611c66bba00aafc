import { CONDITION, CONDITIONS, LABEL_SELECTOR } from './common-shapes.ts';
import { message } from './secrets.ts';
import { type Declaration, flag, number, numberOrText, type ObjectOf, refined, text } from './shape.ts';

/** The kinds of the programs that drain Nodes beside a Machine API, and the fields that are read of each. */

export const DRAINER_KINDS = {
  configPool: { group: 'machineconfiguration.openshift.io', kind: 'MachineConfigPool', namespaced: false },
  maintenance: { group: 'nodemaintenance.medik8s.io', kind: 'NodeMaintenance', namespaced: false },
  plan: { group: 'upgrade.cattle.io', kind: 'Plan' },
} as const;

const CONFIG_POOL = {
  ...DRAINER_KINDS.configPool,
  fields: {
    spec: { paused: flag, maxUnavailable: numberOrText, nodeSelector: LABEL_SELECTOR, configuration: { name: text } },
    status: { conditions: CONDITIONS },
  },
};

export interface ConfigPool extends ObjectOf<typeof CONFIG_POOL> {}

const MAINTENANCE = {
  ...DRAINER_KINDS.maintenance,
  fields: { spec: { nodeName: text, reason: message }, status: { phase: text, lastError: message } },
};

export interface NodeMaintenance extends ObjectOf<typeof MAINTENANCE> {}

const PLAN = {
  ...DRAINER_KINDS.plan,
  fields: {
    spec: {
      cordon: flag,
      drain: { disableEviction: flag, podSelector: LABEL_SELECTOR },
      prepare: {},
      jobActiveDeadlineSecs: number,
    },
    status: { applying: [text], conditions: [{ ...CONDITION, lastUpdateTime: text }] },
  },
};

export interface UpgradePlan extends ObjectOf<typeof PLAN> {}

export const DRAINER_DECLARATIONS: readonly Declaration[] = [CONFIG_POOL, MAINTENANCE, PLAN];

/** Arguments can hold credentials. These say how long kured waits. */
const REBOOT_DURATION = /^--(drain-timeout|drain-delay|reboot-delay|lock-release-delay)$/;
const REBOOT_ARGUMENT =
  /^--(force-reboot(=true)?|(drain-timeout|drain-delay|reboot-delay|lock-release-delay)=[\d.hms]+)$/;
const REBOOT_ARGUMENTS = refined([text], (words) =>
  words
    .map((word, index) => (REBOOT_DURATION.test(word) ? `${word}=${words[index + 1]}` : word))
    .filter((word) => REBOOT_ARGUMENT.test(word)),
);

export const DAEMON_SET_FIELDS = {
  spec: { template: { spec: { containers: [{ args: REBOOT_ARGUMENTS, command: REBOOT_ARGUMENTS }] } } },
};

export interface DaemonSet extends ObjectOf<{ fields: typeof DAEMON_SET_FIELDS }> {}

/** The annotations whose values are read. */
export const DRAINER_ANNOTATIONS =
  /^machineconfiguration\.openshift\.io\/((current|desired)Config|(desired|lastApplied)Drain|state|reason)$|^weave\.works\/kured-/;
