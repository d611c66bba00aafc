import { describe, expect, test } from 'vitest';
import { type ApiName, Fleet } from '../../builders/fleet.ts';
import { type Expected, shortfalls } from '../../expected.ts';
import { expectRedacts } from '../snapshot/redaction.ts';
import { diagnose, requestFor, sourceOf } from '../support/offline.ts';

/**
 * A stall that people have reported in public, rebuilt with invented names, or a healthy state that looks like one.
 * The objects and the expectations are model-labelled. A stall must come out as one finding, unless `count` says more.
 */
export type Report = [title: string, api: ApiName, build: (fleet: Fleet) => unknown, Expected & { count?: number }];

export const names = (subject: string, ...says: string[]) => ({ must: [{ names: [subject], says }] });

async function judge([, api, build, expected]: Report) {
  const fleet = new Fleet(api);
  build(fleet);
  const report = await diagnose(fleet);
  await expectRedacts(sourceOf(fleet), requestFor());
  const alarms = report.findings.filter(({ severity }) => severity !== 'info');
  const told = alarms.map(({ check, subject, summary }) => `${check} ${subject.name}: ${summary}`);
  return { told, problems: shortfalls(report, expected) };
}

export function testStalls(reports: Report[]) {
  describe('reported stalls', () => {
    test.each(reports)('%s', async (...report) => {
      const { told, problems } = await judge(report);
      expect(problems, told.join('\n')).toEqual([]);
      expect(told, told.join('\n')).toHaveLength(report[3].count ?? 1);
    });
  });
}

export function testHealthy(reports: Report[]) {
  describe('healthy look-alikes', () => {
    test.each(reports)('%s', async (...report) => {
      expect((await judge(report)).told).toEqual([]);
    });
  });
}
