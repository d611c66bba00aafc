import { expect, test } from 'vitest';
import { readConsole } from '../../../src/analysis/logs/console.ts';

const from = (program: string, ...lines: string[]) => lines.map((line) => `[   12.345678] ${program} ${line}`);
const cloudInit = (...lines: string[]) => from('cloud-init[812]:', ...lines);
const times = (count: number, lines: string[]) => Array.from({ length: count }, () => lines).flat();

const KERNEL = [
  '[    0.000000] Linux version 6.8.0',
  '[    0.133044] tsc: Fast TSC calibration failed',
  '[\u001b[0;1;31mFAILED\u001b[0m] Failed to start Message of the Day.',
  '[  OK  ] Reached target Network.',
];
const SCRIPT_FAILED = cloudInit(
  '2026-01-01 00:00:00,000 - cc_scripts_user.py[WARNING]: Failed to run module scripts_user (scripts in /var/lib/cloud)',
  'Cloud-init v. 24.3 finished at Thu, 01 Jan 2026 00:00:01 +0000.',
);

const BOOTS: Record<string, [output: string[], first: RegExp, never?: RegExp]> = {
  'a script that goes on after its first error': [
    [
      ...cloudInit('+ curl -fO https://example.com/tools.tgz', 'curl: (22) The requested URL returned error: 404'),
      ...cloudInit('+ tar xf tools.tgz', 'tar: tools.tgz: Cannot open: No such file or directory'),
      ...cloudInit('/var/lib/cloud/instance/scripts/runcmd: 4: kubeadm: not found'),
      ...SCRIPT_FAILED,
    ],
    /returned error: 404/,
  ],
  "kubeadm's preflight, after a download that was retried": [
    [
      ...cloudInit('curl: (28) Operation timed out', 'Warning: Problem : timeout. Will retry in 1 seconds.'),
      ...cloudInit('\t[WARNING FileExisting-socat]: socat not found in system path'),
      ...cloudInit('error execution phase preflight: [preflight] Some fatal errors occurred:'),
      ...cloudInit('\t[ERROR NumCPU]: the number of available CPUs 1 is less than the required 2'),
      ...SCRIPT_FAILED,
    ],
    /NumCPU/,
    /socat|timed out/,
  ],
  "a traceback of cloud-init's": [
    cloudInit(
      '2026-01-01 00:00:00,000 - util.py[WARNING]: failed stage init',
      'failed run of stage init',
      '------------------------------------------------------------',
      'Traceback (most recent call last):',
      '  File "/usr/lib/python3/dist-packages/cloudinit/user_data.py", line 238, in _do_include',
      '    _handle_error(message, urle)',
      "RuntimeError: [Errno 2] No such file or directory: '/etc/secret-userdata.txt'",
    ),
    /secret-userdata/,
  ],
  'user data that cloud-init cannot read, and goes on without': [
    cloudInit(
      '2026-01-01 00:00:00,000 - util.py[WARNING]: Failed loading yaml blob. Invalid format at line 9 column 1',
      'Cloud-init v. 24.3 finished at Thu, 01 Jan 2026 00:00:01 +0000.',
    ),
    /yaml blob/,
  ],
  'a service that says why it gave up, before the errors that follow from that': [
    [
      ...from('[talos]', 'time query error: network is unreachable'),
      ...from('[talos]', 'service[kubelet](Failed): Failed to run pre stage: 1 error(s) occurred:'),
      '\tfailed to pull image "example.com/kubelet": not found',
      ...times(5, from('[talos]', 'controller failed: timeout')),
    ],
    /failed to pull image/,
    /unreachable/,
  ],
  'a service that gave up, and then ran': [
    [
      ...from('[talos]', 'service[kubelet](Failed): Failed to run pre stage: no image'),
      ...from('[talos]', 'service[kubelet](Running): Health check successful'),
      ...times(5, from('[talos]', 'controller failed: certificate has expired')),
    ],
    /has expired/,
    /no image/,
  ],
  'Ignition, which retries for ever': [
    [
      ...times(
        4,
        from('ignition[700]:', 'GET https://api:22623/config: attempt #1', 'GET error: network is unreachable'),
      ),
      ...times(
        9,
        from('ignition[700]:', 'GET https://api:22623/config: attempt #9', 'GET result: Internal Server Error'),
      ),
    ],
    /Internal Server Error/,
    /unreachable/,
  ],
  'Ignition, which gives up': [
    [
      ...times(3, from('ignition[700]:', 'GET error: network is unreachable', 'GET http://config: attempt #2')),
      ...from('ignition[700]:', 'GET result: OK', 'failed to fetch config: unsupported config version'),
      ...from('ignition[700]:', 'Ignition failed: unsupported config version'),
      '[FAILED] Failed to start Ignition (fetch).',
    ],
    /unsupported config version/,
    /unreachable/,
  ],
  nodeadm: [
    [
      ...cloudInit(
        '2026-01-01 00:00:00,000 - __init__.py[WARNING]: Unhandled unknown content-type (application/node.eks.aws)',
      ),
      ...from('nodeadm[1500]:', '{"level":"fatal","ts":1767225600.1,"msg":"Command failed","error":"CIDR is missing"}'),
      '[FAILED] Failed to start nodeadm-config.service - EKS Nodeadm Config.',
    ],
    /^Command failed: CIDR is missing$/,
    /content-type/,
  ],
  Bottlerocket: [
    [
      ...from(
        'early-boot-config[900]:',
        "Error PATCHing '/settings?tx=launch': Status 400: unknown field `node-label`",
      ),
      '[FAILED] Failed to start Bottlerocket userdata configuration system.',
      "See 'systemctl status early-boot-config.service' for details.",
      '[DEPEND] Dependency failed for Bottlerocket initial configuration complete.',
    ],
    /unknown field `node-label`/,
  ],
  Talos: [
    [
      ...times(
        3,
        from('[talos]', 'controller failed {"controller": "network.RouteSpecController", "error": "network is down"}'),
      ),
      ...times(
        9,
        from(
          '[talos]',
          'time query error with server "192.0.2.1": i/o timeout',
          'service[kubelet](Waiting): time sync',
        ),
      ),
    ],
    /time query error/,
    /network is down/,
  ],
  'a failure in the first of two boots': [
    [
      ...cloudInit('E: Unable to locate package kubelet'),
      ...SCRIPT_FAILED,
      ...KERNEL,
      ...cloudInit('Cloud-init finished at noon'),
    ],
    /Unable to locate package/,
  ],
  'a script that retries, and gives up': [
    [
      ...times(5, cloudInit('cannot reach the registry: no route to host, retrying')),
      ...cloudInit('giving up'),
      ...SCRIPT_FAILED,
    ],
    /no route to host/,
  ],
  'a unit that others depend on, as systemd reports it': [
    [
      ...from('pluto[900]:', 'Timed out retrieving private DNS name from EC2'),
      ...from(
        'systemd[1]:',
        'pluto.service: Main process exited, code=exited, status=1/FAILURE',
        "pluto.service: Failed with result 'exit-code'.",
      ),
      '[FAILED] Failed to start Generate additional settings.',
      '[DEPEND] Dependency failed for Kubelet.',
    ],
    /private DNS name/,
  ],
  'an error of several lines in the kernel log': [
    [
      ...from('[talos]', 'task loadConfig (1/1): retried'),
      ...from('', 'Get "http://192.0.2.1/config.yaml": connect: network is unreachable'),
      ...from('[talos]', 'initialize sequence: failed'),
    ],
    /network is unreachable/,
  ],
  'a service that failed, beside one that recovered': [
    from(
      '[talos]',
      'service[cri](Running): Health check failed: timeout',
      'service[cri](Running): Health check successful',
      'service[kubelet](Failed): no such image',
    ),
    /no such image/,
    /timeout/,
  ],
  'a kernel that finds no disk': [
    ['[    2.100000] Kernel panic - not syncing: VFS: Unable to mount root fs'],
    /root fs/,
  ],
  'a host that believes that it has joined': [
    cloudInit(
      'error: connection refused',
      'This node has joined the cluster:',
      '* Certificate signing request was sent',
    ),
    /has joined/,
    /refused/,
  ],
};

test.each(Object.entries(BOOTS))('the console shows the cause for %s', (_, [output, first, never = /^$/]) => {
  const texts = readConsole([...KERNEL, ...output].join('\r\n')).chosen.map(({ text }) => text);
  expect(texts[0]).toMatch(first);
  expect(texts.filter((text) => never.test(text) || /TSC|Message of the Day/.test(text))).toEqual([]);
});
