import type { Dialect } from '../model/dialect.ts';
import { clusterApi } from './cluster-api/dialect.ts';
import { gardener } from './gardener/dialect.ts';
import { karpenter } from './karpenter/dialect.ts';
import { kubermatic } from './kubermatic/dialect.ts';
import { openshift } from './openshift/dialect.ts';

export const DIALECTS: readonly Dialect[] = [clusterApi, kubermatic, openshift, gardener, karpenter];
