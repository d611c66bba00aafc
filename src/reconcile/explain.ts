import { HIDES } from '../diagnosis/checks/hides.ts';
import { CHECKS } from '../diagnosis/checks/index.ts';
import type { CheckReference } from '../model/finding.ts';

export const CHECK_REFERENCE: readonly CheckReference[] = CHECKS.map(({ explanation }) => ({
  ...explanation,
  hides: HIDES[explanation.name]?.symptoms ?? [],
}));
