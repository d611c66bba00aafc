// Written for Node versions far older than the bundle's, so that they get a message instead of a syntax error.
import nodeModule from 'module';

const OLDEST_NODE = { major: 20, minor: 19 };

export function launch(start) {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major < OLDEST_NODE.major || (major === OLDEST_NODE.major && minor < OLDEST_NODE.minor)) {
    console.error(
      `error: kubectl machine needs Node.js ${OLDEST_NODE.major}.${OLDEST_NODE.minor} or later, ` +
        `but ${process.execPath} is ${process.versions.node}. Put a newer node first on your PATH.`,
    );
    process.exit(1);
  }
  if (nodeModule.enableCompileCache) nodeModule.enableCompileCache();
  start(process.argv.slice(2)).catch((error) => {
    console.error(error);
    process.exit(1);
  });
}
