import { CHECKS } from '../diagnosis/checks/index.ts';
import type { CheckReference } from '../model/finding.ts';

export const CHECK_REFERENCE: readonly CheckReference[] = CHECKS.map(({ explanation }) => ({
  ...explanation,
  hides: CHECKS.filter(({ explainedBy = [], unless = [] }) =>
    [...explainedBy, ...unless].includes(explanation.name),
  ).map((other) => other.explanation.name),
}));
