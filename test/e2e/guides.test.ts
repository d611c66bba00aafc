import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { projectRoot } from '../lab/global-setup.ts';
import { type Lab, startLab } from '../lab/lab.ts';
import { REAL_VERSION } from '../lab/live-fleet.ts';
import { follow, gistOf, overflowsIn } from '../lab/playground/guide.ts';
import { startStalledUpgrade } from '../lab/playground/stalled-upgrade.ts';

const GUIDES = join(projectRoot, 'docs', 'guides');

describe.skipIf(REAL_VERSION)('in a new playground', () => {
  // A lab of its own, as `npm run lab` starts one: what another test has left behind would show in a transcript.
  let lab: Lab;
  beforeAll(async () => {
    lab = await startLab();
  });
  afterAll(() => lab.stop());

  test.each(readdirSync(GUIDES))('%s shows what its commands print (`npm run guides` updates it)', async (name) => {
    const fleet = await startStalledUpgrade(lab);
    onTestFinished(() => fleet.stop());
    const path = join(GUIDES, name);
    const written = readFileSync(path, 'utf8');
    const followed = await follow(written, fleet);
    await expect(gistOf(followed) === gistOf(written) ? written : followed).toMatchFileSnapshot(path);
    expect(overflowsIn(followed)).toEqual([]);
  });
});
