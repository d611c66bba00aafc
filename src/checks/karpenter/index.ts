import type { CheckName } from '../../model/finding.ts';
import type { Check } from '../check.ts';
import type { Hiding } from '../hides.ts';

/** The checks of a controller that creates and replaces Machines as the pods need them. */
export const PROVISIONING_CHECKS: readonly Check[] = [];

export const PROVISIONING_HIDES: Readonly<Partial<Record<CheckName, Hiding>>> = {};
