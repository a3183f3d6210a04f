"""Find and fix mixed-precision bugs in TensorFlow and Keras code."""
