import fc from 'fast-check';

const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const DIGITS = '0123456789';
const UPPER = LOWER.toUpperCase();

/** Takes a character from each alphabet in turn, as random text nearly does. */
const madeOf = (length: number, ...alphabets: string[]) =>
  fc
    .array(fc.nat(), { minLength: length, maxLength: length })
    .map((picks) =>
      picks
        .map((pick, at) => alphabets[at % alphabets.length].at(pick % alphabets[at % alphabets.length].length))
        .join(''),
    );

const password = madeOf(14, UPPER, DIGITS, LOWER, '!#%*-_+');
const key = (length: number) => madeOf(length, UPPER, LOWER, DIGITS);
const hex = madeOf(64, 'abcdef', DIGITS);

const FORMS: [fc.Arbitrary<string>, (secret: string) => string][] = [
  [madeOf(16, LOWER, DIGITS), (secret) => `kubeadm join api:6443 abc123.${secret}`],
  [hex, (secret) => `--certificate-key ${secret}`],
  [hex, (secret) => `using ${secret}`],
  [key(20), (secret) => `eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.${secret}`],
  [key(24), (secret) => `-----BEGIN RSA PRIVATE KEY-----\n${secret}\n-----END RSA PRIVATE KEY-----`],
  [key(24), (secret) => `-----BEGIN PRIVATE KEY-----\\n${secret}`],
  [password, (secret) => `https://admin:${secret}@vcenter.example.com/sdk`],
  [password, (secret) => `login --password ${secret}`],
  [password, (secret) => `docker login -u me -p ${secret}`],
  [password, (secret) => `curl -u admin:${secret} https://example.com`],
  [password, (secret) => `--client-secret=${secret}`],
  [password, (secret) => `OS_PASSWORD='two ${secret}'`],
  [password, (secret) => `{"adminPassword":"${secret}"}`],
  [password, (secret) => `body="{\\"api_key\\": \\"${secret}\\"}"`],
  [password, (secret) => `token: ${secret}`],
  [madeOf(12, LOWER), (secret) => `password: ${secret}`],
  [password, (secret) => `{User:admin Password:${secret}}`],
  [key(12), (secret) => `Authorization: Basic ${secret}`],
  [key(20), (secret) => `Bearer ${secret}`],
  [key(12), (secret) => `Authorization: PVEAPIToken=root@pam!capi=${secret}`],
  [key(12), (secret) => `https://disks.example.com/boot.log?sv=1&sig=${secret}`],
  [madeOf(16, UPPER, DIGITS), (secret) => `AKIA${secret}`],
  [key(40), (secret) => secret],
  [key(34), (secret) => `abc8Q~${secret}`],
  [key(20), (secret) => `ghp_${secret}`],
];

/** A secret of each form, and a text that holds it. */
export const plantedSecrets = fc.tuple(
  ...FORMS.map(([secrets, write]) => secrets.map((secret) => ({ secret, text: write(secret) }))),
);
