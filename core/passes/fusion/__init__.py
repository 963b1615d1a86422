"""Rules that let a layer's weights do the work of its neighbours."""
