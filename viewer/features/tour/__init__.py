"""The card that guides a newcomer through the stops of an example."""
