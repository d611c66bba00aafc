import { join } from 'node:path';
import { startDaemon } from '../../lab/servers/process.ts';
import type { MockCloud } from '../mock.ts';

const ENDPOINT = 'http://127.0.0.1:5000';
const REGION = 'eu-west-1';

/** moto, which the test fills through the Query API. */
export async function start(home: string): Promise<MockCloud> {
  const { PATH, PYTHONPATH } = process.env;
  const settings = {
    PATH,
    PYTHONPATH,
    HOME: home,
    MOTO_EC2_LOAD_DEFAULT_AMIS: 'false',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const moto = startDaemon('moto_server', ['-H', '127.0.0.1', '-p', '5000'], join(home, 'moto.log'), settings);
  await moto.ready(() => call('ec2', 'DescribeInstances', {}).then(Boolean, () => false));

  const launch = async (zone: string, tags: Record<string, string>) => {
    const specification = Object.entries(tags).flatMap(([key, value], index) => [
      [`TagSpecification.1.Tag.${index + 1}.Key`, key],
      [`TagSpecification.1.Tag.${index + 1}.Value`, value],
    ]);
    const reply = await call('ec2', 'RunInstances', {
      ImageId: 'ami-12345678',
      MinCount: '1',
      MaxCount: '1',
      'Placement.AvailabilityZone': zone,
      'TagSpecification.1.ResourceType': 'instance',
      ...Object.fromEntries(specification),
    });
    return `aws:///${zone}/${valueIn(reply, 'instanceId')}`;
  };
  const ours = { 'sigs.k8s.io/cluster-api-provider-aws/cluster/shop': 'owned' };
  const ids = {
    witness: await launch(`${REGION}a`, ours),
    running: await launch(`${REGION}b`, ours),
    off: await launch(`${REGION}b`, ours),
    gone: await launch(`${REGION}c`, ours),
    leaked: await launch(`${REGION}c`, ours),
  };
  await launch(`${REGION}a`, { ...ours, 'sigs.k8s.io/cluster-api-provider-aws/role': 'bastion' });
  await launch(`${REGION}a`, { 'kubernetes.io/cluster/other': 'owned' });
  await call('ec2', 'StopInstances', { 'InstanceId.1': ids.off.split('/').at(-1) });
  await call('ec2', 'TerminateInstances', { 'InstanceId.1': ids.gone.split('/').at(-1) });

  return {
    ids,
    env: {
      AWS_ENDPOINT_URL: ENDPOINT,
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    async wrongAccount() {
      const role = await call('sts', 'AssumeRole', {
        RoleArn: 'arn:aws:iam::111111111111:role/x',
        RoleSessionName: 'xx',
      });
      return {
        AWS_ACCESS_KEY_ID: valueIn(role, 'AccessKeyId'),
        AWS_SECRET_ACCESS_KEY: valueIn(role, 'SecretAccessKey'),
      };
    },
    refuse: () => ({ AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' }),
  };
}

async function call(service: string, action: string, parameters: Record<string, string>) {
  const response = await fetch(ENDPOINT, {
    method: 'POST',
    headers: { authorization: `AWS4-HMAC-SHA256 Credential=test/20260101/${REGION}/${service}/aws4_request` },
    body: new URLSearchParams({ Action: action, ...parameters }),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${action}: ${text}`);
  return text;
}

const valueIn = (xml: string, element: string) => new RegExp(`<${element}>([^<]+)`).exec(xml)[1];
