"""What all features share: the session, its view and its jobs. Nothing here imports Dash."""
