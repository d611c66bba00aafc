import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import { KubeConfig, type User } from '@kubernetes/client-node';
import { RequestError } from './errors.ts';
import type { Target } from './kubeconfig.ts';
import type { UserEntry } from './kubeconfig-file.ts';
import { proxyFromEnvironment } from './proxy.ts';
import { secureContextOf } from './trust.ts';

/** What every request to one server is made with. */
export interface Connection {
  readonly options: Pick<RequestOptions, 'auth'> &
    Pick<ConnectionOptions, 'secureContext' | 'rejectUnauthorized' | 'servername' | 'checkServerIdentity'>;
  readonly headers: OutgoingHttpHeaders;
  readonly agent: Agent;
  /** The client certificate, which a connection keeps for as long as it is open. */
  readonly certificate: string;
}

export type Login = Omit<User, 'name'>;

/**
 * The client library reads the certificates, sets the authorization, and chooses the agent for a direct connection or
 * an HTTP or SOCKS proxy. Each comment below says what it gets wrong.
 */
export async function connectionTo({ server, cluster, user }: Target, login: Login): Promise<Connection> {
  const url = new URL(server);
  const expectedName = cluster['tls-server-name'] || url.hostname.replace(/^\[|\]$/g, '');
  // It ignores HTTPS_PROXY and NO_PROXY.
  const proxy = cluster['proxy-url'] || proxyFromEnvironment(url, process.env);
  if (proxy && !URL.canParse(proxy)) throw new RequestError('no-connection', 'the proxy is not a valid URL');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'cluster',
      server,
      // It refuses plain HTTP, as of `kubectl proxy`, unless this is set.
      skipTLSVerify: Boolean(cluster['insecure-skip-tls-verify']) || url.protocol === 'http:',
      caFile: cluster['certificate-authority'] || undefined,
      caData: cluster['certificate-authority-data'] || undefined,
      // It would send an IP address as the server name, which TLS forbids.
      tlsServerName: isIP(expectedName) ? undefined : expectedName,
      // It resolves names itself, where Go leaves that to a SOCKS proxy.
      proxyUrl: proxy?.replace(/^socks5:/, 'socks5h:'),
    },
    { name: 'user', ...login },
  );
  const applied: RequestOptions = {};
  await config.applyToHTTPSOptions(applied);
  const { auth, rejectUnauthorized, servername, headers, agent, cert } = applied;
  return {
    // Its SOCKS agent drops the TLS settings, so they go with each request.
    options: {
      auth,
      servername,
      rejectUnauthorized: rejectUnauthorized ?? true,
      secureContext: url.protocol === 'https:' ? secureContextOf(applied) : undefined,
      checkServerIdentity: (_, certificate) => checkServerIdentity(expectedName, certificate),
    },
    headers: { ...(headers as OutgoingHttpHeaders), ...impersonationHeaders(user) },
    // Its agents shake hands anew for every request.
    agent: Object.assign(agent as Agent, { keepAlive: true }),
    certificate: String(cert),
  };
}

/** The library sends only the user, and drops the groups, the uid and the extras. */
function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  if (!user.as) return {};
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values] as const,
  );
  return {
    'Impersonate-User': user.as,
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
    ...(user['as-groups']?.length && { 'Impersonate-Group': user['as-groups'] }),
    ...Object.fromEntries(extras),
  };
}
