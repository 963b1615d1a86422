"""Everything that passlens does, apart from showing it."""
