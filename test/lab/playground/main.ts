import { startLab } from '../lab.ts';
import { startStalledUpgrade } from './stalled-upgrade.ts';
import { startStuckMachines } from './stuck-machines.ts';

const WORLDS = {
  upgrade: {
    start: startStalledUpgrade,
    about: 'The cluster "shop" is stalled in an upgrade. docs/guides/ has what to do next.',
    commands: ['list', 'doctor', 'replace machinedeployment/storage --dry-run', 'watch'],
  },
  stuck: {
    start: startStuckMachines,
    about: 'The cluster "shop" has Machines that are stuck in several ways.',
    commands: ['doctor', 'doctor blocked', 'repair', 'watch'].map((command) => `${command} --stuck-after 5s`),
  },
};

const [name = 'upgrade', ...surplus] = process.argv.slice(2);
if (!Object.hasOwn(WORLDS, name) || surplus.length > 0) {
  console.error(`Usage: npm run lab [-- ${Object.keys(WORLDS).join(' | ')}]`);
  process.exit(2);
}
const { start, about, commands } = WORLDS[name as keyof typeof WORLDS];

console.log('Starting etcd, two API servers, the controller manager and the scheduler...');
const lab = await startLab();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void lab.stop().finally(() => process.exit(0)));
const fleet = await start(lab);

console.log(`
${about}
In another terminal:

  export KUBECONFIG=${fleet.kubeconfig}
  export PATH=${fleet.env.PATH.split(':')[0]}:$PATH
${commands.map((command) => `  kubectl machine ${command}`).join('\n')}

Ctrl-C stops the playground and removes its files. Start it again for each
guide, and paste the new export lines.`);
