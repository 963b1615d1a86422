"""The shapes and values of TensorFlow's operations, worked out without TensorFlow.

In a loop, a variable keeps only the sizes that hold in every iteration. A TensorList or TensorArray
is followed with its length and the shape of its elements, as numbers only, so a symbolic size comes
out of it as a new unknown. A read of a TensorArray is taken to see only the writes that its flow
leads through.
"""
