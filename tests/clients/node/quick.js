// Usage: quick.js MODEL, which is tests/models/tf2. This binding builds no graphs.
const assert = require('assert/strict');
const tf = require('@tensorflow/tfjs-node');

async function main() {
  assert.equal(tf.getBackend(), 'tensorflow');

  const model = await tf.node.loadSavedModel(process.argv[2], ['serve'], 'serve');
  assert.deepEqual(model.predict({ x: tf.tensor([[1, 1]]) }).y.arraySync(), [[14, 26]]);
  model.dispose();

  const x = tf.tensor([[1, 2], [3, 4]]);
  assert.deepEqual(x.matMul(x).arraySync(), [[7, 10], [15, 22]]);
  assert.deepEqual(tf.grad((x) => x.square().sum())(x).arraySync(), [[2, 4], [6, 8]]);

  const image = tf.tensor([[[1, 2, 3], [4, 5, 6]]], undefined, 'int32');
  assert.deepEqual(tf.node.decodePng(await tf.node.encodePng(image)).arraySync(), image.arraySync());
  console.log('node: a SavedModel and eager ops work');
}

main();
