// Runs tfjs-node's own test runner, and prints each spec's outcome in the form that `go test` uses.
// The package ships tfjs-core's specs as ES modules that Node cannot load, and its own specs where
// its runner does not look.
const fs = require('fs');
const path = require('path');
const { addHook } = require('sucrase/dist/register');

const dist = path.dirname(require.resolve('@tensorflow/tfjs-node'));

addHook('.js', { transforms: ['imports'] }, {
  ignoreNodeModules: false,
  matcher: (file) => file.includes('/tfjs-core/dist/') && !file.endsWith('.node.js'),
});

// The runner starts on the next tick, so specs and reporters can still be added.
require(path.join(dist, 'run_tests.js'));
for (const name of fs.readdirSync(dist).filter((name) => name.endsWith('_test.js'))) {
  require(path.join(dist, name));
}

jasmine.getEnv().addReporter({
  specDone({ status, fullName, failedExpectations }) {
    const outcome = { passed: 'PASS', failed: 'FAIL' }[status];
    if (outcome) console.log(`\n--- ${outcome}: ${fullName.replace(/\s+/g, ' ').trim()}`);
    for (const { message } of failedExpectations) console.log(`    ${message}`);
  },
});
