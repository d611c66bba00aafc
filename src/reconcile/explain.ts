import { HIDES } from '../checks/hides.ts';
import { CHECKS } from '../checks/index.ts';
import type { CheckReference } from '../model/finding.ts';

export const CHECK_REFERENCE: readonly CheckReference[] = CHECKS.map(({ explanation }) => ({
  ...explanation,
  hides: HIDES[explanation.name]?.symptoms ?? [],
}));
