"""TFLite, the flatbuffers that LiteRT runs."""
