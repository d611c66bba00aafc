import type { Interfaces } from '@oclif/core';
import * as Flags from '@oclif/core/flags';
import { word } from './flags.ts';

/** Each of these means one cluster. */
const FOR_ONE_CONTEXT = ['context', 'from', 'wait', 'workload-kubeconfig', 'workload-context'];

export const contextFlags = {
  contexts: word({
    summary: 'Read these contexts side by side, into one report',
    helpValue: 'NAME',
    helpGroup: 'CONNECTION',
    multiple: true,
    multipleNonGreedy: true,
    delimiter: ',',
    exclusive: FOR_ONE_CONTEXT,
  }),
  'all-contexts': Flags.boolean({
    summary: 'Read every context of the kubeconfig',
    helpGroup: 'CONNECTION',
    exclusive: ['contexts', ...FOR_ONE_CONTEXT],
  }),
};

export type ContextFlags = Interfaces.InferredFlags<typeof contextFlags>;
