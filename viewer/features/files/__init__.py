"""Opening, downloading and saving models."""
