import { expect, onTestFinished, test } from 'vitest';
import { namespaced } from '../builders/object.ts';
import type { Api } from '../lab/api.ts';
import { expectExit } from '../lab/fixture.ts';
import { HAS_MANAGERS, startManagedControlPlane } from './cluster/managed.ts';
import { killAt } from './kill.ts';

/** Creates a ConfigMap each second, which etcd acknowledges only while it has a quorum. */
function keepWriting(api: Api) {
  const acknowledged: { name: string; at: number }[] = [];
  const timer = setInterval(() => {
    const name = `write-${Date.now()}`;
    api.create(namespaced('v1', 'ConfigMap', name)).then(
      () => acknowledged.push({ name, at: Date.now() }),
      () => {},
    );
  }, 1000);
  onTestFinished(() => clearInterval(timer));
  return async function finish() {
    clearInterval(timer);
    const written = [...acknowledged];
    const times = [...written.map(({ at }) => at), Date.now()];
    const stored = (await api.list('v1', 'ConfigMap', { namespace: 'default' })).map(({ metadata }) => metadata.name);
    return {
      lost: written.filter(({ name }) => !stored.includes(name)),
      longestPauseMs: Math.max(...times.slice(1).map((at, index) => at - times[index])),
    };
  };
}

test.skipIf(!HAS_MANAGERS)(
  'the real KubeadmControlPlane replaces three members, though the command is killed, and etcd keeps its quorum',
  async () => {
    const { plugin, workload, hosts, endedAsMembers, members } = await startManagedControlPlane(3);
    const old = [...hosts];
    const finishWriting = keepWriting(workload);
    const command = 'replace kubeadmcontrolplane/cp --yes --timeout 30m';

    await killAt(plugin(command), 'the first member to go', () => old.some(({ isOn }) => !isOn));
    await expectExit(0, plugin(command).finished);

    const successors = hosts.filter((host) => !old.includes(host));
    expect(hosts.map(({ isOn }) => isOn)).toEqual([false, false, false, true, true, true]);
    expect((await members()).sort()).toEqual(successors.map(({ name }) => name).sort());
    expect(endedAsMembers).toEqual([]);
    const { lost, longestPauseMs } = await finishWriting();
    expect(lost).toEqual([]);
    // An election or a change of API server takes seconds. A lost quorum would stay lost.
    expect(longestPauseMs).toBeLessThan(30_000);
  },
  3_600_000,
);
