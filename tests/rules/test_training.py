"""MP501 to MP503: loss scaling, and setting the policy."""

from snippets import assert_mended, assert_silent, each

SCALING = """
## a loop with a wrapped optimizer on Keras 2 [keras=2]
  opt = tf.keras.mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD())
  def step(model, batch):
      with tf.GradientTape() as tape:
          loss = model(batch)
-     grads = tape.gradient(loss, model.trainable_weights)  # MP501 error unsafe
+         scaled_loss = tf.cast(loss, tf.float32)
+         scaled_loss = opt.get_scaled_loss(scaled_loss) if hasattr(opt, "get_scaled_loss") else scaled_loss
+     grads = tape.gradient(scaled_loss, model.trainable_weights)
+     grads = opt.get_unscaled_gradients(grads) if hasattr(opt, "get_unscaled_gradients") else grads
      opt.apply_gradients(zip(grads, model.trainable_weights))
## scaled but not unscaled [keras=2]
  opt = tf.keras.mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD())
  def step(model, batch):
      with tf.GradientTape() as tape:
          loss = opt.get_scaled_loss(model(batch))
      grads = tape.gradient(loss, model.trainable_weights)  # MP501 error unsafe
+     grads = opt.get_unscaled_gradients(grads) if hasattr(opt, "get_unscaled_gradients") else grads
      opt.apply_gradients(zip(grads, model.trainable_weights))
## unscaled but not scaled [keras=2]
  opt = tf.keras.mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD())
  def step(model, batch):
      with tf.GradientTape() as tape:
          loss = model(batch)
-     grads = tape.gradient(loss, model.trainable_weights)  # MP501 error unsafe
+         scaled_loss = tf.cast(loss, tf.float32)
+         scaled_loss = opt.get_scaled_loss(scaled_loss) if hasattr(opt, "get_scaled_loss") else scaled_loss
+     grads = tape.gradient(scaled_loss, model.trainable_weights)
      opt.apply_gradients(zip(opt.get_unscaled_gradients(grads), model.trainable_weights))
## a loop whose optimizer is not wrapped
  tf.keras.mixed_precision.set_global_policy("mixed_float16")
  def step(model, opt, batch):
      with tf.GradientTape() as tape:
          loss = model(batch)
      grads = tape.gradient(loss, model.trainable_weights)  # MP501 error advice
      opt.apply_gradients(zip(grads, model.trainable_weights))
## no policy in sight is a note [strict]
  def step(model, opt, batch):
      with tf.GradientTape() as tape:
          loss = model(batch)
      grads = tape.gradient(loss, model.trainable_weights)  # MP501 note advice
      opt.apply_gradients(zip(grads, model.trainable_weights))
## a step on Keras 3 [keras=3]
  keras.mixed_precision.set_global_policy("mixed_float16")
  class Net(keras.Model):
      def train_step(self, data):
          with tf.GradientTape() as tape:
              loss = self.compute_loss(y=data[1], y_pred=self(data[0]))
-         grads = tape.gradient(loss, self.trainable_weights)  # MP501 error unsafe
+             scaled_loss = self.optimizer.scale_loss(tf.cast(loss, tf.float32))
+         grads = tape.gradient(scaled_loss, self.trainable_weights)
          self.optimizer.apply(grads, self.trainable_weights)
## a loop at the top of a script
  tf.keras.mixed_precision.set_global_policy("mixed_float16")
  model, opt = tf.keras.Sequential([layers.Dense(1, dtype="float32")]), tf.keras.optimizers.SGD()
  for batch in tf.data.Dataset.range(4):
      with tf.GradientTape() as tape:
          loss = model(batch)
      grads = tape.gradient(loss, model.trainable_weights)  # MP501 error advice
      opt.apply_gradients(zip(grads, model.trainable_weights))
"""

REMOVED = """
## a policy object
- policy = tf.keras.mixed_precision.experimental.Policy("mixed_float16")  # MP502 warning
- tf.keras.mixed_precision.experimental.set_policy(policy)  # MP502 warning
+ policy = tf.keras.mixed_precision.Policy("mixed_float16")
+ tf.keras.mixed_precision.set_global_policy(policy)
## an import under another name
- from tensorflow.keras.mixed_precision import experimental as mixed_precision  # MP502 warning
- mixed_precision.set_policy("mixed_float16")
+ from tensorflow.keras import mixed_precision
+ mixed_precision.set_global_policy("mixed_float16")
## dynamic scaling
  def wrap(opt):
-     return tf.keras.mixed_precision.experimental.LossScaleOptimizer(opt, "dynamic")  # MP502 warning
+     return tf.keras.mixed_precision.LossScaleOptimizer(opt)
## dynamic scaling by keyword
  def wrap(opt):
-     return tf.keras.mixed_precision.experimental.LossScaleOptimizer(opt, loss_scale="dynamic")  # MP502 warning
+     return tf.keras.mixed_precision.LossScaleOptimizer(opt)
## a fixed scale
  def wrap(opt):
      return tf.keras.mixed_precision.experimental.LossScaleOptimizer(opt, 128)  # MP502 warning advice
## the policy of a layer
  def policy_of(layer):
      return tf.keras.mixed_precision.experimental.get_layer_policy(layer)  # MP502 warning advice
## a policy with a loss scale
  policy = tf.keras.mixed_precision.experimental.Policy("mixed_float16", loss_scale=128)  # MP502 warning advice
"""

LATE = """
## after a model is built by a function
  def build():
      return tf.keras.Sequential([layers.Dense(4)])
  def main():
      model = build()
      tf.keras.mixed_precision.set_global_policy("mixed_bfloat16")  # MP503 warning advice
      return model
## the setter of Keras 3
  dense = keras.layers.Dense(4)
  keras.config.set_dtype_policy("mixed_float16")  # MP503 warning advice
## a cleared session on Keras 3 [keras=3]
  keras.mixed_precision.set_global_policy("mixed_float16")
  for units in (4, 8):
      keras.backend.clear_session()  # MP503 warning advice
      dense = keras.layers.Dense(units)
## after a pretrained model is made
  model = tf.keras.applications.ResNet50()
  tf.keras.mixed_precision.set_global_policy("mixed_float16")  # MP503 warning advice
"""

SOUND = """
## scaled on Keras 3 [keras=3]
  opt = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD())
  def step(model, batch):
      with tf.GradientTape() as tape:
          loss = opt.scale_loss(model(batch))
      opt.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
## scaled and unscaled on Keras 2 [keras=2]
  opt = tf.keras.mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD())
  def step(model, batch):
      with tf.GradientTape() as tape:
          loss = opt.get_scaled_loss(model(batch))
      grads = opt.get_unscaled_gradients(tape.gradient(loss, model.trainable_weights))
      opt.apply_gradients(zip(grads, model.trainable_weights))
## bfloat16 needs no scaling
  tf.keras.mixed_precision.set_global_policy("mixed_bfloat16")
  def step(model, opt, batch):
      with tf.GradientTape() as tape:
          loss = model(batch)
      opt.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
## a gradient for the inputs
  tf.keras.mixed_precision.set_global_policy("mixed_float16")
  def saliency(model, image):
      with tf.GradientTape() as tape:
          tape.watch(image)
          score = model(image)
      return tape.gradient(score, image)
## the old API as a fallback
  try:
      tf.keras.mixed_precision.set_global_policy("mixed_float16")
  except AttributeError:
      tf.keras.mixed_precision.experimental.set_policy("mixed_float16")
## the old API behind a test
  if hasattr(tf.keras.mixed_precision, "experimental"):
      tf.keras.mixed_precision.experimental.set_policy("mixed_float16")
## a builder that is defined first and called later
  def build():
      return layers.Dense(4)
  tf.keras.mixed_precision.set_global_policy("mixed_float16")
  dense = build()
## a return to float32
  dense = layers.Dense(4)
  tf.keras.mixed_precision.set_global_policy("float32")
## a cleared session on Keras 2 [keras=2]
  tf.keras.mixed_precision.set_global_policy("mixed_float16")
  tf.keras.backend.clear_session()
  dense = layers.Dense(4)
## a float32 model for comparison
  def build():
      return layers.Dense(4)
  plain = build()
  tf.keras.mixed_precision.set_global_policy("mixed_float16")
  mixed = build()
"""


@each(SCALING)
def test_loss_scaling_uses_the_calls_of_the_keras_version(case):
    assert_mended(case)


@each(REMOVED)
def test_the_experimental_api_is_replaced(case):
    assert_mended(case)


@each(LATE)
def test_a_policy_that_comes_too_late_gets_advice(case):
    assert_mended(case)


@each(SOUND)
def test_sound_training_is_left_alone(case):
    assert_silent(case)
