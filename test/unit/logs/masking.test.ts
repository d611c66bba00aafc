import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskSecrets } from '../../../src/model/secrets.ts';
import { plantedSecrets } from './planted-secrets.ts';

test('each form of secret is masked, and masking again changes nothing', () => {
  fc.assert(
    fc.property(plantedSecrets, (planted) => {
      for (const { secret, text } of planted) {
        const masked = maskSecrets(`failed: ${text}`);
        expect(masked).not.toContain(secret.slice(-8));
        expect(maskSecrets(masked)).toBe(masked);
      }
    }),
    { numRuns: 30 },
  );
});

test.each([
  'failed to get token: ExpiredToken: the security token included in the request is expired',
  'failed to retrieve credentials: NoCredentialProviders: no valid providers in chain',
  'failed to refresh token: AADSTS7000222: The provided client secret keys are expired',
  'cannot fetch token: 401 Unauthorized, oauth2: "invalid_grant"',
  'failed to get token: Post "https://login.example.com:443/token?user=a@example.com": EOF',
  'failed to get bootstrap secret: secrets "web-1-bootstrap" not found',
  'failed to read secret: Secret "web-1" not found, Secret="shop/web-1" secretName=web-1 --token-file /etc/token',
  'invalid password: authentication failed',
  'Pod auth/reset-password: deletionTimestamp set, but still not removed',
  'InvalidParameterCombination.UnsupportedHibernationConfiguration for i-0a1b2c3d4e5f67890 in subnet-0a1b2c3d',
  '/subscriptions/a6d03a81-2881-404a-a7a7-be5bc85353d0/resourceGroups/Shop/providers/Microsoft.Compute/virtualMachineScaleSets/web/virtualMachines/3',
  `csi-${'ab12'.repeat(16)} with sha256:${'ab12'.repeat(16)}`,
  'could not find a JWS signature in the cluster-info ConfigMap for token ID "abc123"',
])('%s stays as it is', (text) => {
  expect(maskSecrets(text)).toBe(text);
});
