"""Why a pass does not fire."""
