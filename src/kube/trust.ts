import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import tls, { type SecureContext, type SecureContextOptions } from 'node:tls';
import { describeError, RequestError } from './errors.ts';

/** Where Linux distributions keep their bundle of authorities. Go looks in the same places. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

let systemOnly: SecureContext | undefined;

/**
 * Trusts what kubectl trusts, in two ways that Node.js does not by itself: the kubeconfig's authority may be an
 * intermediate one, and without an authority the system's store counts.
 */
export function secureContextOf({ ca, cert, key }: Pick<SecureContextOptions, 'ca' | 'cert' | 'key'>): SecureContext {
  const create = () =>
    tls.createSecureContext({ ca: ca ?? systemAuthorities(), cert, key, allowPartialTrustChain: true });
  try {
    // Loading the store is slow, and every cluster of a Rancher fleet needs it.
    return ca || cert ? create() : (systemOnly ??= create());
  } catch (error) {
    throw new RequestError('credentials', `the client certificate or key is unusable (${describeError(error)})`);
  }
}

function systemAuthorities(): string[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders = '', NODE_EXTRA_CA_CERTS: extra = '' } = process.env;
  const inFolders = folders
    .split(':')
    .flatMap((folder) => ifReadable(() => readdirSync(folder).map((name) => join(folder, name))));
  const read = (path: string) => ifReadable(() => [readFileSync(path, 'utf8')]);
  // From Node.js 22.15 on, this also reads the stores of macOS and Windows, which are not files.
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  return [
    ...(file ? [file] : BUNDLES).flatMap(read).slice(0, 1),
    ...[...inFolders, extra].flatMap(read),
    ...(process.platform === 'linux' ? [] : (getCACertificates?.('system') ?? [])),
    ...tls.rootCertificates,
  ];
}

function ifReadable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
