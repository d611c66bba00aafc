import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, createSecureContext, type PeerCertificate } from 'node:tls';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import type { Credential } from './credentials.ts';
import { describeError, RequestError } from './errors.ts';
import type { Target } from './kubeconfig.ts';
import { proxyFromEnvironment } from './proxy.ts';

/** The connection pool for one server: its TLS settings, and its proxy if it has one. */
export function createAgent(url: URL, { cluster }: Target, tls: Credential['tls']): http.Agent {
  const serverName = cluster['tls-server-name'];
  const tlsOptions = {
    secureContext: secureContextOf(tls),
    rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
    ...(serverName && !isIP(serverName) && { servername: serverName }),
    checkServerIdentity: (_: string, certificate: PeerCertificate) =>
      checkServerIdentity(serverName || url.hostname.replace(/^\[|\]$/g, ''), certificate),
  };
  const proxy = cluster['proxy-url'] || proxyFromEnvironment(url, process.env);
  const options = { keepAlive: true, ...tlsOptions };
  if (!proxy) return url.protocol === 'https:' ? new https.Agent(options) : new http.Agent(options);
  if (!URL.canParse(proxy)) throw new RequestError('no-connection', 'the proxy is not a valid URL');
  if (proxy.startsWith('socks')) return new SocksTlsAgent(proxy, tlsOptions);
  return url.protocol === 'https:'
    ? new HttpsProxyAgent({ ...options, proxy })
    : new HttpProxyAgent({ ...options, proxy });
}

/** SocksProxyAgent takes TLS options only from each request. */
class SocksTlsAgent extends SocksProxyAgent {
  readonly #tlsOptions: object;

  constructor(proxy: string, tlsOptions: object) {
    // As in Go, the proxy resolves the name.
    super(proxy.replace(/^socks5:/, 'socks5h:'), { keepAlive: true });
    this.#tlsOptions = tlsOptions;
  }

  override connect(...[request, options]: Parameters<SocksProxyAgent['connect']>) {
    return super.connect(request, { ...options, ...this.#tlsOptions });
  }
}

function secureContextOf(tls: Credential['tls']) {
  try {
    return createSecureContext(tls);
  } catch (error) {
    throw new RequestError('credentials', `the client certificate or key is unusable (${describeError(error)})`);
  }
}
