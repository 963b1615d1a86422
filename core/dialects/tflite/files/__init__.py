"""Reads and writes .tflite files, by the schema that LiteRT installs."""
